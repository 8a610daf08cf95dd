# Written by "agent-state-metrics generate". Change "alerts:" in its config file, and not this file.
groups:
  - name: agent-fleet
    rules:
      - record: instance_agent:agent_headless_turns:count
        expr: |-
          (
            count without (session, project, mode, status) (
              agent_session_status{mode="headless", status=~"working|stalled|needs_input"} == 1
              unless on (instance, agent, session) agent_session_turn_open == 0
              unless on (instance, agent, session) (
                (
                  agent_session_stall_info{reason!~"hung|looping"} == 1
                  or agent_session_park_start_timestamp_seconds{kind=~"wakeup|cron|quota|background"}
                ) unless on (instance, agent, session) agent_session_turn_open
              )
              and on (instance, agent, session) agent_session_progress_timestamp_seconds
            )
          ) unless on (instance) agent_exporter_ready == 0
          or instance_agent:agent_headless_turns:count and on (instance) (
            (up{job="agent-state-metrics"} == 0 and max_over_time(up{job="agent-state-metrics"}[5m]) == 1)
            or (agent_exporter_ready == 0 and max_over_time(agent_exporter_ready[5m]) == 1)
          )
          or instance_agent:agent_headless_turns:count and on (instance) (agent_exporter_pushing == 0 and max_over_time(agent_exporter_pushing[1m30s]) == 1)
            and on (agent) ALERTS{alertname="AgentFleetWedged", alertstate="firing"}
      - record: instance_agent:agent_headless_turns_wedged:count
        expr: |-
          (
            count without (session, project, mode, status) (
              agent_session_status{mode="headless", status=~"working|stalled"} == 1
              unless on (instance, agent, session) agent_session_turn_open == 0
              unless on (instance, agent, session) (
                (
                  agent_session_stall_info{reason!~"hung|looping"} == 1
                  or agent_session_park_start_timestamp_seconds{kind=~"wakeup|cron|quota|background"}
                ) unless on (instance, agent, session) agent_session_turn_open
              )
              and on (instance, agent, session) agent_session_progress_timestamp_seconds < time() - 900
              unless on (instance, agent, session) agent_session_park_start_timestamp_seconds
              unless on (instance, agent, session) agent_session_tool_start_timestamp_seconds
            )
          ) unless on (instance) agent_exporter_ready == 0
          or instance_agent:agent_headless_turns_wedged:count and on (instance) (
            (up{job="agent-state-metrics"} == 0 and max_over_time(up{job="agent-state-metrics"}[5m]) == 1)
            or (agent_exporter_ready == 0 and max_over_time(agent_exporter_ready[5m]) == 1)
          )
          or instance_agent:agent_headless_turns_wedged:count and on (instance) (agent_exporter_pushing == 0 and max_over_time(agent_exporter_pushing[1m30s]) == 1)
            and on (agent) ALERTS{alertname="AgentFleetWedged", alertstate="firing"}
      - alert: AgentFleetWedged
        expr: |-
          sum by (agent) (
            instance_agent:agent_headless_turns_wedged:count unless on (instance) (
              last_over_time(instance:agent_host_intermittent:remembered[30d] offset 1m30s) == 1
              unless on (instance) (present_over_time(agent_host_intermittent[1m30s]) and present_over_time(agent_host_intermittent[1m30s] offset 1m30s))
            )
          ) >= 3
          and sum by (agent) (
            instance_agent:agent_headless_turns_wedged:count unless on (instance) (
              last_over_time(instance:agent_host_intermittent:remembered[30d] offset 1m30s) == 1
              unless on (instance) (present_over_time(agent_host_intermittent[1m30s]) and present_over_time(agent_host_intermittent[1m30s] offset 1m30s))
            )
          ) > sum by (agent) (
            instance_agent:agent_headless_turns:count unless on (instance) (
              last_over_time(instance:agent_host_intermittent:remembered[30d] offset 1m30s) == 1
              unless on (instance) (present_over_time(agent_host_intermittent[1m30s]) and present_over_time(agent_host_intermittent[1m30s] offset 1m30s))
            )
          ) / 2
        for: 5m
        labels:
          severity: critical
        annotations:
          summary: Most of an agent's headless sessions have stopped at once.
          description: '{{ $value }} headless {{ $labels.agent }} sessions, most of those in a turn, have made no progress for over 15m with no wait and no open tool. The provider is probably down. One of their hosts is {{ with printf "instance_agent:agent_headless_turns_wedged:count{agent=%q}" $labels.agent | query }}{{ . | sortByLabel "instance" | first | label "instance" }}{{ end }}.'
          runbook_url: http://{{ with printf "instance_agent:agent_headless_turns_wedged:count{agent=%q}" $labels.agent | query }}{{ . | sortByLabel "instance" | first | label "instance" }}{{ end }}/runbooks/AgentFleetWedged
      - alert: AgentQuotaNearlyUsed
        expr: agent_quota_used_ratio >= 0.9
        labels:
          severity: info
        annotations:
          summary: A coding agent's quota is nearly used.
          description: The {{ $labels.agent }} profile {{ $labels.profile }} on {{ $labels.instance }} has used {{ $value | humanizePercentage }} of its {{ $labels.window }} quota.
          runbook_url: http://{{ $labels.instance }}/runbooks/AgentQuotaNearlyUsed
      - record: instance:model_cost_usd_per_hour:rate5m
        expr: |-
          (sum without (agent, project, model, user, team, exported_user, exported_team) (rate(model_cost_usd_total[5m])) * 3600)
            * on (instance) group_left (user, team) topk by (instance) (1, group by (instance, user, team) (last_over_time(agent_exporter_ready[5m])))
          or on (instance) (sum without (agent, project, model, user, team, exported_user, exported_team) (rate(model_cost_usd_total[5m])) * 3600)
      - alert: AgentSpendHigh
        expr: |-
          instance:model_cost_usd_per_hour:rate5m > 100 unless on (instance) (
            last_over_time(instance:agent_host_intermittent:remembered[30d] offset 1m30s) == 1
            unless on (instance) (present_over_time(agent_host_intermittent[1m30s]) and present_over_time(agent_host_intermittent[1m30s] offset 1m30s))
          )
        for: 15m
        labels:
          severity: warning
        annotations:
          summary: Coding agents are spending fast.
          description: Agents on {{ $labels.instance }} are spending about {{ $value | printf "%.0f" }} US dollars an hour, and have been over 100 for at least 15m.{{ if printf "rate(model_unpriced_calls_total{instance=%q}[5m]) > 0" $labels.instance | query }} That leaves out calls that have no price.{{ end }}
          runbook_url: http://{{ $labels.instance }}/runbooks/AgentSpendHigh
