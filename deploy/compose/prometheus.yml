# Written by "agent-state-metrics generate". Change "alerts:" in its config file, and not this file.
global:
  scrape_interval: 15s
  evaluation_interval: 15s
rule_files:
  - ../../alerts/*.yml
alerting:
  alertmanagers:
    - static_configs:
        - targets:
            - alertmanager:9093
scrape_configs:
  - job_name: agent-state-metrics
    file_sd_configs:
      - files:
          - ../targets.yml
    relabel_configs:
      - source_labels:
          - instance
          - __address__
        regex: ;((?:127\.0\.0\.1|localhost):9464)
        target_label: instance
      - source_labels:
          - __address__
        regex: (?:127\.0\.0\.1|localhost):9464
        target_label: __address__
        replacement: collector:9464
