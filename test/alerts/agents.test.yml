rule_files:
  - ../../alerts/agents.yml
evaluation_interval: 15s

tests:
  - name: AgentStalled fires after a minute, though the reason changed meanwhile, and resolves
    interval: 15s
    input_series:
      - series: agent_session_status{instance="devbox:9464",agent="codex",session="a\"1",project="shop",mode="headless",status="stalled"}
        values: 0 1 1 1 1 1 1 0
      - series: agent_session_stall_info{instance="devbox:9464",agent="codex",session="a\"1",reason="hung"}
        values: _ 1 1 stale
      - series: agent_session_stall_info{instance="devbox:9464",agent="codex",session="a\"1",reason="died"}
        values: _ _ _ 1 1 1 1 stale
    alert_rule_test:
      - alertname: AgentStalled
        eval_time: 65s
      - alertname: AgentStalled
        eval_time: 80s
        exp_alerts:
          - exp_labels:
              severity: warning
              instance: devbox:9464
              agent: codex
              session: a"1
              project: shop
              mode: headless
            exp_annotations:
              summary: A coding agent is stalled.
              description: The codex session a"1 in shop on devbox:9464 is stalled (died).
              runbook_url: http://devbox:9464/runbooks/AgentStalled
      - alertname: AgentStalled
        eval_time: 110s

  - name: AgentStalled stays silent for two short stalls, and for a session that waits on a person
    interval: 15s
    input_series:
      - series: agent_session_status{agent="codex",session="recovers",status="stalled"}
        values: 1 1 1 1 0 1 1 1 1
      - series: agent_session_status{agent="codex",session="asks",status="stalled"}
        values: 0+0x8
      - series: agent_session_status{agent="codex",session="asks",status="needs_input"}
        values: 1+0x8
    alert_rule_test:
      - alertname: AgentStalled
        eval_time: 50s
      - alertname: AgentStalled
        eval_time: 65s
      - alertname: AgentStalled
        eval_time: 125s
