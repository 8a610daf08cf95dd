# Written by "agent-state-metrics generate". Change "alerts:" in its config file, and not this file.
groups:
  - name: agent-wakes
    rules:
      - record: instance_wake:agent_wake_load_below:met
        expr: agent_wake_load_below > on (instance) group_left () (agent_host_load1 and time() - timestamp(agent_host_load1) < 90)
      - record: instance_wake:agent_wake_load_below:met_since
        expr: |-
          ((instance_wake:agent_wake_load_below:met_since and time() - timestamp(instance_wake:agent_wake_load_below:met_since) < 90) and on (instance, wake) instance_wake:agent_wake_load_below:met)
          or on (instance, wake) (instance_wake:agent_wake_load_below:met * 0 + time())
      - alert: AgentWakeLoadQuiet
        expr: time() - instance_wake:agent_wake_load_below:met_since >= agent_wake_hold_seconds
        labels:
          severity: none
        annotations:
          summary: The load has stayed as low as a wake asked.
          description: The wake {{ $labels.wake }} on {{ $labels.instance }} has seen a low load for {{ $value | humanizeDuration }}.
          runbook_url: http://{{ $labels.instance }}/runbooks/AgentWakeLoadQuiet
      - alert: AgentWakeDiskLow
        expr: (agent_wake_disk_free_bytes < agent_wake_disk_below_bytes) / 1e9
        labels:
          severity: none
        annotations:
          summary: A disk has filled as far as a wake asked.
          description: The wake {{ $labels.wake }} on {{ $labels.instance }} has {{ $value | printf "%.1f" }} GB free at its path.
          runbook_url: http://{{ $labels.instance }}/runbooks/AgentWakeDiskLow
      - alert: AgentWakeCiStuck
        expr: |-
          time() - agent_wake_ci_oldest_queued_timestamp_seconds >= agent_wake_ci_queued_seconds
          or agent_wake_ci_held_runs > 0
        for: 1m
        labels:
          severity: none
        annotations:
          summary: The CI that a wake watches is stuck.
          description: The wake {{ $labels.wake }} on {{ $labels.instance }} has a job with no runner, or a run held for approval.
          runbook_url: http://{{ $labels.instance }}/runbooks/AgentWakeCiStuck
