# Written by "agent-state-metrics generate". Change "alerts:" in its config file, and not this file.
groups:
  - name: agent-hosts
    rules:
      - record: instance_mount:agent_host_disk_free_bytes:low
        expr: |-
          (
            agent_host_disk_free_bytes < 20 * 1e9
            and agent_host_disk_free_bytes / agent_host_disk_size_bytes < 0.25
          ) unless on (instance) agent_exporter_ready == 0
          or instance_mount:agent_host_disk_free_bytes:low and on (instance) (
            (up{job="agent-state-metrics"} == 0 and max_over_time(up{job="agent-state-metrics"}[5m]) == 1)
            or (agent_exporter_ready == 0 and max_over_time(agent_exporter_ready[5m]) == 1)
          )
          or instance_mount:agent_host_disk_free_bytes:low and on (instance) (agent_exporter_pushing == 0 and max_over_time(agent_exporter_pushing[1m30s]) == 1)
            and on (instance, mount) ALERTS{alertname="AgentHostDiskLow", alertstate="firing"}
      - alert: AgentHostDiskLow
        expr: |-
          instance_mount:agent_host_disk_free_bytes:low / 1e9 unless on (instance) (
            last_over_time(instance:agent_host_intermittent:remembered[30d] offset 1m30s) == 1
            unless on (instance) (present_over_time(agent_host_intermittent[1m30s]) and present_over_time(agent_host_intermittent[1m30s] offset 1m30s))
          )
        labels:
          severity: warning
        annotations:
          summary: A disk on an agent's host is nearly full.
          description: '{{ $labels.mount }} on {{ $labels.instance }} has {{ $value | printf "%.1f" }} GB free.'
          runbook_url: http://{{ $labels.instance }}/runbooks/AgentHostDiskLow
      - record: instance:agent_host_load1_per_cpu:ratio
        expr: agent_host_load1 / agent_host_cpus
      - alert: AgentHostOverloaded
        expr: instance:agent_host_load1_per_cpu:ratio > 2
        for: 15m
        labels:
          severity: info
        annotations:
          summary: An agent's host is overloaded.
          description: The load on {{ $labels.instance }} is {{ $value | printf "%.1f" }} for each CPU, and has been over 2 for at least 15m.
          runbook_url: http://{{ $labels.instance }}/runbooks/AgentHostOverloaded
      - alert: AgentHostQuietAgain
        expr: agent_host_load1 < 8 and max_over_time(agent_host_load1[1h]) > 8
        for: 5m
        labels:
          severity: info
        annotations:
          summary: An agent's host is quiet again.
          description: The load on {{ $labels.instance }} is down to {{ $value | printf "%.1f" }}, and has been under 8 for at least 5m.
          runbook_url: http://{{ $labels.instance }}/runbooks/AgentHostQuietAgain
