apiVersion: 1
providers:
  - name: coding-agents
    type: file
    folder: Coding agents
    allowUiUpdates: false
    updateIntervalSeconds: 30
    options:
      path: /etc/grafana/dashboards
