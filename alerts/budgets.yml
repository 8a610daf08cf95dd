# Written by "agent-state-metrics generate". Change "alerts:" in its config file, and not this file.
groups:
  - name: agent-budgets
    interval: 2m
    rules:
      - alert: AgentBudgetNearlySpent
        expr: budget:model_cost_usd:period < budget:model_cost_usd:limit and budget:model_cost_usd:period / budget:model_cost_usd:limit >= 0.8
        labels:
          severity: warning
        annotations:
          summary: A budget for coding agents is nearly spent.
          description: 'Agents have spent {{ $value | printf "%.2f" }} US dollars of the budget of {{ $labels.budget }}.{{ with printf "budget:model_unpriced_calls:period{budget=%q} > 0" $labels.budget | query }} That leaves out calls that have no price: {{ . | first | value | printf "%.0f" }}.{{ end }}'
          runbook_url: http://{{ with printf "agent_exporter_ready{}"  | query }}{{ . | sortByLabel "instance" | first | label "instance" }}{{ end }}/runbooks/AgentBudgetNearlySpent
      - alert: AgentBudgetSpent
        expr: budget:model_cost_usd:period >= budget:model_cost_usd:limit
        labels:
          severity: warning
        annotations:
          summary: A budget for coding agents is spent.
          description: 'Agents have spent {{ $value | printf "%.2f" }} US dollars of the budget of {{ $labels.budget }}.{{ with printf "budget:model_unpriced_calls:period{budget=%q} > 0" $labels.budget | query }} That leaves out calls that have no price: {{ . | first | value | printf "%.0f" }}.{{ end }}'
          runbook_url: http://{{ with printf "agent_exporter_ready{}"  | query }}{{ . | sortByLabel "instance" | first | label "instance" }}{{ end }}/runbooks/AgentBudgetSpent
