# Written by "agent-state-metrics generate". Change "alerts:" in its config file, and not this file.
groups:
  - name: agent-ci
    rules:
      - record: instance_job_id:agent_ci_job_queued:seconds
        expr: |-
          (
            agent_ci_job_seen_timestamp_seconds - agent_ci_job_queued_timestamp_seconds{state="queued"}
            or time() - agent_ci_job_queued_timestamp_seconds{state="queued"}
          ) unless on (instance) agent_exporter_ready == 0
          or instance_job_id:agent_ci_job_queued:seconds and on (instance) (
            (up{job="agent-state-metrics"} == 0 and max_over_time(up{job="agent-state-metrics"}[5m]) == 1)
            or (agent_exporter_ready == 0 and max_over_time(agent_exporter_ready[5m]) == 1)
          )
          or instance_job_id:agent_ci_job_queued:seconds and on (instance) (agent_exporter_pushing == 0 and max_over_time(agent_exporter_pushing[1m30s]) == 1)
            and on (repo, job_id) ALERTS{alertname="AgentCiJobStuck", alertstate="firing"}
      - alert: AgentCiJobStuck
        expr: |-
          max by (repo, run, job_id, job_name) (
            instance_job_id:agent_ci_job_queued:seconds unless on (instance) (
              last_over_time(instance:agent_host_intermittent:remembered[30d] offset 1m30s) == 1
              unless on (instance) (present_over_time(agent_host_intermittent[1m30s]) and present_over_time(agent_host_intermittent[1m30s] offset 1m30s))
            )
          ) >= 900
        for: 1m
        labels:
          severity: warning
        annotations:
          summary: A CI job has no runner.
          description: The job {{ $labels.job_name }} in run {{ $labels.run }} of {{ $labels.repo }} has been queued with no runner for {{ $value | humanizeDuration }}.
          runbook_url: http://{{ with printf "instance_job_id:agent_ci_job_queued:seconds{repo=%q,run=%q}" $labels.repo $labels.run | query }}{{ . | sortByLabel "instance" | first | label "instance" }}{{ end }}/runbooks/AgentCiJobStuck
      - record: instance_run:agent_ci_run_awaiting_approval:present
        expr: |-
          (agent_ci_run_awaiting_approval == 1) unless on (instance) agent_exporter_ready == 0
          or instance_run:agent_ci_run_awaiting_approval:present and on (instance) (
            (up{job="agent-state-metrics"} == 0 and max_over_time(up{job="agent-state-metrics"}[5m]) == 1)
            or (agent_exporter_ready == 0 and max_over_time(agent_exporter_ready[5m]) == 1)
          )
          or instance_run:agent_ci_run_awaiting_approval:present and on (instance) (agent_exporter_pushing == 0 and max_over_time(agent_exporter_pushing[1m30s]) == 1)
            and on (repo, run) ALERTS{alertname="AgentCiAwaitingApproval", alertstate="firing"}
      - alert: AgentCiAwaitingApproval
        expr: |-
          max by (repo, run) (
            instance_run:agent_ci_run_awaiting_approval:present unless on (instance) (
              last_over_time(instance:agent_host_intermittent:remembered[30d] offset 1m30s) == 1
              unless on (instance) (present_over_time(agent_host_intermittent[1m30s]) and present_over_time(agent_host_intermittent[1m30s] offset 1m30s))
            )
          )
        for: 1m
        labels:
          severity: warning
        annotations:
          summary: A CI run waits for a maintainer.
          description: No job in run {{ $labels.run }} of {{ $labels.repo }} will start until a maintainer approves it. It has been held for at least 1m.
          runbook_url: http://{{ with printf "instance_run:agent_ci_run_awaiting_approval:present{repo=%q,run=%q}" $labels.repo $labels.run | query }}{{ . | sortByLabel "instance" | first | label "instance" }}{{ end }}/runbooks/AgentCiAwaitingApproval
