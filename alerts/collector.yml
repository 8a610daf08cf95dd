# Written by "agent-state-metrics generate". Change "alerts:" in its config file, and not this file.
groups:
  - name: agent-collector
    rules:
      - record: instance:agent_host_intermittent:remembered
        expr: |-
          agent_host_intermittent != last_over_time(instance:agent_host_intermittent:remembered[30d])
          or (
            agent_host_intermittent == 1
            or last_over_time(instance:agent_host_intermittent:remembered[30d]) == 1 and on (instance) up{job="agent-state-metrics"} == 0
          ) unless present_over_time(instance:agent_host_intermittent:remembered[1h])
      - alert: AgentExporterDown
        expr: |-
          up{job="agent-state-metrics"} == 0
          unless on (instance) last_over_time(instance:agent_host_intermittent:remembered[30d]) == 1
        for: 2m
        labels:
          severity: critical
        annotations:
          summary: A collector is down, so its agents are not watched.
          description: "Prometheus has not scraped {{ $labels.instance }} for at least 2m, so no stall there will be reported. On that host, run \"curl http://127.0.0.1:9464/-/healthy\", with your own port. If nothing answers, read the log and start \"agent-state-metrics serve\". If it answers, read the error on Prometheus' Targets page: check --listen, the firewall and the token. If the host is gone for good, remove it from the targets file."
          runbook_url: http://{{ $labels.instance }}/runbooks/AgentExporterDown
      - alert: AgentExporterSilent
        expr: |-
          last_over_time(agent_exporter_pushing[1h]) == 1
          unless on (instance) present_over_time(agent_exporter_pushing[2m])
          unless on (instance) up{job="agent-state-metrics"} == 1
          unless on (instance) last_over_time(instance:agent_host_intermittent:remembered[30d]) == 1
        for: 1m
        labels:
          severity: critical
        annotations:
          summary: A collector has stopped pushing, so its agents are not watched.
          description: Nothing has been pushed by {{ $labels.instance }} for at least 3m, and it did not shut down cleanly, so no stall there will be reported. On that host, check that "agent-state-metrics serve" is running, and look for "Cannot push metrics" in its log.
          runbook_url: http://{{ $labels.instance }}/runbooks/AgentExporterSilent
      - record: instance_agent:agent_exporter_skipped_lines:increase
        expr: |-
          increase(agent_exporter_bad_lines_total[15m]) + increase(agent_exporter_unknown_records_total[15m])
          or increase(agent_exporter_bad_lines_total[15m])
          or increase(agent_exporter_unknown_records_total[15m])
      - record: instance_cause:agent_exporter_faults:present
        expr: |-
          (
            label_replace(agent_exporter_unreadable_files > 0, "cause", "unreadable", "", "")
            or label_replace((
              (increase(agent_exporter_bad_lines_total[15m]) >= 20)
              / (increase(agent_exporter_lines_total[15m]) - increase(agent_exporter_unknown_records_total[15m]) or increase(agent_exporter_lines_total[15m])) >= 0.5
              or max without (kind) ((increase(agent_exporter_missed_records_total[15m]) >= 5)
              / increase(agent_exporter_expected_records_total[15m]) >= 0.5)
            ), "cause", "not_understood", "", "")
            or label_replace(agent_exporter_probe_success == 0, "cause", "probe", "", "")
            or label_replace(agent_exporter_state_writable == 0, "cause", "state", "", "")
            or label_replace(increase(agent_exporter_limit_hits_total{limit="active_sessions"}[15m]) > 0, "cause", "full", "", "")
          ) unless on (instance) agent_exporter_ready == 0
          or instance_cause:agent_exporter_faults:present and on (instance) (
            (up{job="agent-state-metrics"} == 0 and max_over_time(up{job="agent-state-metrics"}[5m]) == 1)
            or (agent_exporter_ready == 0 and max_over_time(agent_exporter_ready[5m]) == 1)
          )
          or instance_cause:agent_exporter_faults:present and on (instance) (agent_exporter_pushing == 0 and max_over_time(agent_exporter_pushing[1m30s]) == 1)
            and on (instance, cause, agent, probe) ALERTS{alertname="AgentExporterBlind", alertstate="firing"}
      - alert: AgentExporterBlind
        expr: |-
          (
            instance_cause:agent_exporter_faults:present
            or label_replace(agent_exporter_ready == 0, "cause", "starting", "", "")
          ) unless on (instance) (
            last_over_time(instance:agent_host_intermittent:remembered[30d] offset 1m30s) == 1
            unless on (instance) (present_over_time(agent_host_intermittent[1m30s]) and present_over_time(agent_host_intermittent[1m30s] offset 1m30s))
          )
        for: 5m
        labels:
          severity: warning
        annotations:
          summary: A collector cannot see all that it should.
          description: The collector on {{ $labels.instance }} {{ if eq $labels.cause "unreadable" }}cannot read some {{ $labels.agent }} files{{ end }}{{ if eq $labels.cause "not_understood" }}no longer understands what {{ $labels.agent }} writes{{ end }}{{ if eq $labels.cause "probe" }}has a failing {{ $labels.probe }} probe{{ end }}{{ if eq $labels.cause "state" }}cannot write its state folder{{ end }}{{ if eq $labels.cause "full" }}has more active sessions than it may list{{ end }}{{ if eq $labels.cause "starting" }}is still catching up{{ end }}. That has lasted at least 5m, and stalls there may be missed or false.
          runbook_url: http://{{ $labels.instance }}/runbooks/AgentExporterBlind
      - alert: AgentExporterReloadFailed
        expr: |-
          last_over_time(agent_exporter_config_last_reload_successful[1m30s]) == 0 unless on (instance) (
            last_over_time(instance:agent_host_intermittent:remembered[30d] offset 1m30s) == 1
            unless on (instance) (present_over_time(agent_host_intermittent[1m30s]) and present_over_time(agent_host_intermittent[1m30s] offset 1m30s))
          )
        for: 10m
        labels:
          severity: warning
        annotations:
          summary: A collector has refused its new config.
          description: The collector on {{ $labels.instance }} could not reload its config at least 10m ago, and still runs on the old one. Its log gives the cause. A restart may fail.
          runbook_url: http://{{ $labels.instance }}/runbooks/AgentExporterReloadFailed
