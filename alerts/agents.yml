groups:
  - name: agents
    rules:
      # The reason is looked up for the text only. As a label, each change of it would restart the timer.
      - alert: AgentStalled
        expr: max without (status) (agent_session_status{status="stalled"}) == 1
        for: 1m
        labels:
          severity: warning
        annotations:
          summary: A coding agent is stalled.
          description: >-
            The {{ $labels.agent }} session {{ $labels.session }} in {{ $labels.project }} on {{ $labels.instance }} is stalled
            {{- with printf "agent_session_stall_info{instance=%q,agent=%q,session=%q}" $labels.instance $labels.agent $labels.session | query }}
            ({{ . | first | label "reason" }}){{ end }}.
          runbook_url: http://{{ $labels.instance }}/runbooks/AgentStalled
