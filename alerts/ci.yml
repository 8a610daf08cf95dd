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
      - alert: AgentCiJobStuck
        expr: max by (repo, run, job_id, job_name) (instance_job_id:agent_ci_job_queued:seconds) >= 900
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
      - alert: AgentCiAwaitingApproval
        expr: max by (repo, run) (instance_run:agent_ci_run_awaiting_approval:present)
        for: 1m
        labels:
          severity: warning
        annotations:
          summary: A CI run waits for a maintainer.
          description: No job in run {{ $labels.run }} of {{ $labels.repo }} will start until a maintainer approves it. It has been held for at least 1m.
          runbook_url: http://{{ with printf "instance_run:agent_ci_run_awaiting_approval:present{repo=%q,run=%q}" $labels.repo $labels.run | query }}{{ . | sortByLabel "instance" | first | label "instance" }}{{ end }}/runbooks/AgentCiAwaitingApproval
