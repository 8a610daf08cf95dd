# Written by "agent-state-metrics generate". Change "alerts:" in its config file, and not this file.
groups:
  - name: agent-sessions
    rules:
      - record: session:agent_stalled:since
        expr: |-
          (
            max without (status) (agent_session_status{status="stalled"} == 1)
              * on (instance, agent, session) group_left ()
              max by (instance, agent, session) (agent_session_status_since_timestamp_seconds)
            or max without (status) (agent_session_status{status="stalled"} == 1) * time()
          ) unless on (instance) agent_exporter_ready == 0
          or session:agent_stalled:since and on (instance) (
            (up{job="agent-state-metrics"} == 0 and max_over_time(up{job="agent-state-metrics"}[5m]) == 1)
            or (agent_exporter_ready == 0 and max_over_time(agent_exporter_ready[5m]) == 1)
          )
          or session:agent_stalled:since and on (instance) (agent_exporter_pushing == 0 and max_over_time(agent_exporter_pushing[1m30s]) == 1)
            and on (instance, agent, session) ALERTS{alertname="AgentStalled", alertstate="firing"}
      - record: session:agent_stalled:since_pinned
        expr: |-
          session:agent_stalled:since_pinned * 0 + on (instance, agent, session) group_left () max by (instance, agent, session) (session:agent_stalled:since < time())
          or session:agent_stalled:since_pinned and on (instance, agent, session) session:agent_stalled:since
          or on (instance, agent, session) session:agent_stalled:since
      - record: session:agent_stalled_urgently:since
        expr: |-
          (
            session:agent_stalled:since_pinned
            and on (instance, agent, session) agent_session_status{status="stalled", mode=~"headless"}
            unless on (instance, agent, session) agent_session_stall_info{reason=~"failed|unfinished_pr"} == 1
          ) unless on (instance) agent_exporter_ready == 0
          or session:agent_stalled_urgently:since and on (instance) (
            (up{job="agent-state-metrics"} == 0 and max_over_time(up{job="agent-state-metrics"}[5m]) == 1)
            or (agent_exporter_ready == 0 and max_over_time(agent_exporter_ready[5m]) == 1)
          )
          or session:agent_stalled_urgently:since and on (instance) (agent_exporter_pushing == 0 and max_over_time(agent_exporter_pushing[1m30s]) == 1)
            and on (instance, agent, session) ALERTS{alertname="AgentStalled", alertstate="firing"}
      - alert: AgentStalled
        expr: |-
          round(time() - session:agent_stalled:since_pinned) unless on (instance) (
            last_over_time(instance:agent_host_intermittent:remembered[30d] offset 1m30s) == 1
            unless on (instance) (present_over_time(agent_host_intermittent[1m30s]) and present_over_time(agent_host_intermittent[1m30s] offset 1m30s))
          )
        for: 1m
        labels:
          severity: warning
        annotations:
          summary: A coding agent is stalled.
          description: 'The {{ $labels.agent }} session {{ $labels.session }}{{ with $labels.user }} of {{ . }}{{ end }}{{ with $labels.project }} in {{ . }}{{ end }} on {{ $labels.instance }} has been stalled{{ with printf "agent_session_stall_info{instance=%q,agent=%q,session=%q} == 1" $labels.instance $labels.agent $labels.session | query }} ({{ . | first | label "reason" }}){{ end }} for {{ $value | humanizeDuration }}.{{ $cause := "" }}{{ with printf "agent_session_cause_info{instance=%q,agent=%q,session=%q} == 1" $labels.instance $labels.agent $labels.session | query }}{{ $cause = . | first | label "cause" }}{{ end }}{{ if eq $cause "usage_limit" }} Its usage limit has reset, and nobody is there to resume it.{{ else if eq $cause "queued_notice" }} A notice that should have woken it was never delivered.{{ else if eq $cause "job_timed_out" }} Its job timed out, or was cancelled.{{ else if eq $cause "job_vanished" }} Its job stopped reporting with no exit: it timed out, or its runner is gone or cut off.{{ else }}{{ end }}{{ with printf "agent_session_exit_code{instance=%q,agent=%q,session=%q}" $labels.instance $labels.agent $labels.session | query }} Exit code: {{ . | first | value | printf "%.0f" }}.{{ end }}{{ if printf "agent_session_status_inferred{instance=%q,agent=%q,session=%q} == 1" $labels.instance $labels.agent $labels.session | query }} This is inferred: nothing marked the end of its turn.{{ end }}{{ with printf "agent_session_link_info{instance=%q,agent=%q,session=%q} == 1" $labels.instance $labels.agent $labels.session | query }} Job: {{ . | first | label "url" }}{{ end }}'
          runbook_url: http://{{ $labels.instance }}/runbooks/AgentStalled
          session_url: http://{{ $labels.instance | reReplaceAll "-[0-9a-f]{8}$" ":9464" }}/sessions/{{ $labels.session | urlquery | reReplaceAll "[+]" "%20" }}?agent={{ $labels.agent | urlquery | reReplaceAll "[+]" "%20" }}
          dashboard_url: http://127.0.0.1:3000/d/agents-session?var-job={{ $labels.job | urlquery | reReplaceAll "[+]" "%20" }}&var-instance={{ $labels.instance | urlquery | reReplaceAll "[+]" "%20" }}&var-agent={{ $labels.agent | urlquery | reReplaceAll "[+]" "%20" }}&var-session={{ $labels.session | urlquery | reReplaceAll "[+]" "%20" }}
      - alert: AgentStalled
        expr: |-
          round(time() - session:agent_stalled_urgently:since) unless on (instance) (
            last_over_time(instance:agent_host_intermittent:remembered[30d] offset 1m30s) == 1
            unless on (instance) (present_over_time(agent_host_intermittent[1m30s]) and present_over_time(agent_host_intermittent[1m30s] offset 1m30s))
          )
        for: 11m
        labels:
          severity: critical
        annotations:
          summary: A coding agent is stalled.
          description: 'The {{ $labels.agent }} session {{ $labels.session }}{{ with $labels.user }} of {{ . }}{{ end }}{{ with $labels.project }} in {{ . }}{{ end }} on {{ $labels.instance }} has been stalled{{ with printf "agent_session_stall_info{instance=%q,agent=%q,session=%q} == 1" $labels.instance $labels.agent $labels.session | query }} ({{ . | first | label "reason" }}){{ end }} for {{ $value | humanizeDuration }}.{{ $cause := "" }}{{ with printf "agent_session_cause_info{instance=%q,agent=%q,session=%q} == 1" $labels.instance $labels.agent $labels.session | query }}{{ $cause = . | first | label "cause" }}{{ end }}{{ if eq $cause "usage_limit" }} Its usage limit has reset, and nobody is there to resume it.{{ else if eq $cause "queued_notice" }} A notice that should have woken it was never delivered.{{ else if eq $cause "job_timed_out" }} Its job timed out, or was cancelled.{{ else if eq $cause "job_vanished" }} Its job stopped reporting with no exit: it timed out, or its runner is gone or cut off.{{ else }}{{ end }}{{ with printf "agent_session_exit_code{instance=%q,agent=%q,session=%q}" $labels.instance $labels.agent $labels.session | query }} Exit code: {{ . | first | value | printf "%.0f" }}.{{ end }}{{ if printf "agent_session_status_inferred{instance=%q,agent=%q,session=%q} == 1" $labels.instance $labels.agent $labels.session | query }} This is inferred: nothing marked the end of its turn.{{ end }}{{ with printf "agent_session_link_info{instance=%q,agent=%q,session=%q} == 1" $labels.instance $labels.agent $labels.session | query }} Job: {{ . | first | label "url" }}{{ end }}'
          runbook_url: http://{{ $labels.instance }}/runbooks/AgentStalled
          session_url: http://{{ $labels.instance | reReplaceAll "-[0-9a-f]{8}$" ":9464" }}/sessions/{{ $labels.session | urlquery | reReplaceAll "[+]" "%20" }}?agent={{ $labels.agent | urlquery | reReplaceAll "[+]" "%20" }}
          dashboard_url: http://127.0.0.1:3000/d/agents-session?var-job={{ $labels.job | urlquery | reReplaceAll "[+]" "%20" }}&var-instance={{ $labels.instance | urlquery | reReplaceAll "[+]" "%20" }}&var-agent={{ $labels.agent | urlquery | reReplaceAll "[+]" "%20" }}&var-session={{ $labels.session | urlquery | reReplaceAll "[+]" "%20" }}
      - record: session:agent_needs_input:since
        expr: |-
          (
            max without (status) (agent_session_status{status="needs_input"} == 1)
              * on (instance, agent, session) group_left ()
              max by (instance, agent, session) (agent_session_status_since_timestamp_seconds)
            or max without (status) (agent_session_status{status="needs_input"} == 1) * time()
          ) unless on (instance) agent_exporter_ready == 0
          or session:agent_needs_input:since and on (instance) (
            (up{job="agent-state-metrics"} == 0 and max_over_time(up{job="agent-state-metrics"}[5m]) == 1)
            or (agent_exporter_ready == 0 and max_over_time(agent_exporter_ready[5m]) == 1)
          )
          or session:agent_needs_input:since and on (instance) (agent_exporter_pushing == 0 and max_over_time(agent_exporter_pushing[1m30s]) == 1)
            and on (instance, agent, session) ALERTS{alertname="AgentNeedsInput", alertstate="firing"}
      - record: session:agent_needs_input:since_pinned
        expr: |-
          session:agent_needs_input:since_pinned * 0 + on (instance, agent, session) group_left () max by (instance, agent, session) (session:agent_needs_input:since < time())
          or session:agent_needs_input:since_pinned and on (instance, agent, session) session:agent_needs_input:since
          or on (instance, agent, session) session:agent_needs_input:since
      - alert: AgentNeedsInput
        expr: |-
          round(time() - session:agent_needs_input:since_pinned) unless on (instance) (
            last_over_time(instance:agent_host_intermittent:remembered[30d] offset 1m30s) == 1
            unless on (instance) (present_over_time(agent_host_intermittent[1m30s]) and present_over_time(agent_host_intermittent[1m30s] offset 1m30s))
          )
        for: 5m
        labels:
          severity: warning
        annotations:
          summary: A coding agent is waiting for a person.
          description: 'The {{ $labels.agent }} session {{ $labels.session }}{{ with $labels.user }} of {{ . }}{{ end }}{{ with $labels.project }} in {{ . }}{{ end }} on {{ $labels.instance }} has waited {{ $value | humanizeDuration }} {{ $cause := "" }}{{ with printf "agent_session_cause_info{instance=%q,agent=%q,session=%q} == 1" $labels.instance $labels.agent $labels.session | query }}{{ $cause = . | first | label "cause" }}{{ end }}{{ if eq $cause "unseen_prompt" }}for a permission, probably. This is inferred: a tool is open and silent, and a prompt would not show. The tool may have frozen instead.{{ else if eq $cause "suspended" }}to be brought back with fg: it was suspended in its terminal with work open.{{ else if eq $cause "usage_limit" }}to be resumed, now that its usage limit has reset.{{ else }}for an answer or a permission.{{ end }}{{ with printf "agent_session_link_info{instance=%q,agent=%q,session=%q} == 1" $labels.instance $labels.agent $labels.session | query }} Job: {{ . | first | label "url" }}{{ end }}'
          runbook_url: http://{{ $labels.instance }}/runbooks/AgentNeedsInput
          session_url: http://{{ $labels.instance | reReplaceAll "-[0-9a-f]{8}$" ":9464" }}/sessions/{{ $labels.session | urlquery | reReplaceAll "[+]" "%20" }}?agent={{ $labels.agent | urlquery | reReplaceAll "[+]" "%20" }}
          dashboard_url: http://127.0.0.1:3000/d/agents-session?var-job={{ $labels.job | urlquery | reReplaceAll "[+]" "%20" }}&var-instance={{ $labels.instance | urlquery | reReplaceAll "[+]" "%20" }}&var-agent={{ $labels.agent | urlquery | reReplaceAll "[+]" "%20" }}&var-session={{ $labels.session | urlquery | reReplaceAll "[+]" "%20" }}
      - record: session:agent_no_progress:since
        expr: |-
          (
            max without (status) (
              max by (instance, agent, session) (agent_session_progress_timestamp_seconds < time() - 3600)
              * on (instance, agent, session) group_right () (agent_session_status{status="working"} == 1)
            )
            unless on (instance, agent, session) (
              agent_session_park_start_timestamp_seconds - on (instance, agent, session) group_left () max by (instance, agent, session) (agent_session_progress_timestamp_seconds < time() - 3600) < 900
              unless on (instance, agent, session) (
                agent_session_last_event_timestamp_seconds - on (instance, agent, session) group_left () max by (instance, agent, session) (agent_session_progress_timestamp_seconds < time() - 3600) >= 900
                and on (instance, agent, session) agent_session_turn_open == 1
                and on (instance, agent, session) agent_session_park_start_timestamp_seconds{kind=~"wakeup|cron|quota|background"}
              )
              unless on (instance, agent, session) agent_session_cause_info{cause=~"tool_printing|tool_computing"} == 1
            )
          ) unless on (instance) agent_exporter_ready == 0
          or session:agent_no_progress:since and on (instance) (
            (up{job="agent-state-metrics"} == 0 and max_over_time(up{job="agent-state-metrics"}[5m]) == 1)
            or (agent_exporter_ready == 0 and max_over_time(agent_exporter_ready[5m]) == 1)
          )
          or session:agent_no_progress:since and on (instance) (agent_exporter_pushing == 0 and max_over_time(agent_exporter_pushing[1m30s]) == 1)
            and on (instance, agent, session) ALERTS{alertname="AgentNoProgress", alertstate="firing"}
      - record: session:agent_no_progress:since_pinned
        expr: |-
          session:agent_no_progress:since_pinned * 0 + on (instance, agent, session) group_left () max by (instance, agent, session) (session:agent_no_progress:since < time())
          or session:agent_no_progress:since_pinned and on (instance, agent, session) session:agent_no_progress:since
          or on (instance, agent, session) session:agent_no_progress:since
      - alert: AgentNoProgress
        expr: |-
          round(time() - session:agent_no_progress:since_pinned) unless on (instance) (
            last_over_time(instance:agent_host_intermittent:remembered[30d] offset 1m30s) == 1
            unless on (instance) (present_over_time(agent_host_intermittent[1m30s]) and present_over_time(agent_host_intermittent[1m30s] offset 1m30s))
          )
        for: 15m
        labels:
          severity: warning
        annotations:
          summary: A coding agent is busy but getting nowhere.
          description: 'The {{ $labels.agent }} session {{ $labels.session }}{{ with $labels.user }} of {{ . }}{{ end }}{{ with $labels.project }} in {{ . }}{{ end }} on {{ $labels.instance }} is working, but no model call has landed for {{ $value | humanizeDuration }} (the limit is 1h), and {{ $cause := "" }}{{ with printf "agent_session_cause_info{instance=%q,agent=%q,session=%q} == 1" $labels.instance $labels.agent $labels.session | query }}{{ $cause = . | first | label "cause" }}{{ end }}{{ if eq $cause "tool_printing" }}its tool is still printing{{ else if eq $cause "tool_computing" }}its tool is still computing{{ else }}no single wait explains it{{ end }}.{{ with printf "agent_session_link_info{instance=%q,agent=%q,session=%q} == 1" $labels.instance $labels.agent $labels.session | query }} Job: {{ . | first | label "url" }}{{ end }}'
          runbook_url: http://{{ $labels.instance }}/runbooks/AgentNoProgress
          session_url: http://{{ $labels.instance | reReplaceAll "-[0-9a-f]{8}$" ":9464" }}/sessions/{{ $labels.session | urlquery | reReplaceAll "[+]" "%20" }}?agent={{ $labels.agent | urlquery | reReplaceAll "[+]" "%20" }}
          dashboard_url: http://127.0.0.1:3000/d/agents-session?var-job={{ $labels.job | urlquery | reReplaceAll "[+]" "%20" }}&var-instance={{ $labels.instance | urlquery | reReplaceAll "[+]" "%20" }}&var-agent={{ $labels.agent | urlquery | reReplaceAll "[+]" "%20" }}&var-session={{ $labels.session | urlquery | reReplaceAll "[+]" "%20" }}
      - alert: AgentContextNearlyFull
        expr: |-
          (agent_session_context_ratio >= 0.9)
            * on (instance, agent, session) group_left (user, team) topk by (instance, agent, session) (1, group by (instance, agent, session, user, team) (agent_session_status == 1))
          or on (instance, agent, session) (agent_session_context_ratio >= 0.9)
        labels:
          severity: info
        annotations:
          summary: A coding agent's context window is nearly full.
          description: 'The {{ $labels.agent }} session {{ $labels.session }}{{ with $labels.user }} of {{ . }}{{ end }}{{ with printf "agent_session_info{instance=%q,agent=%q,session=%q} == 1" $labels.instance $labels.agent $labels.session | query }} in {{ . | first | label "project" }}{{ end }} on {{ $labels.instance }} has used {{ $value | humanizePercentage }} of its context window.{{ with printf "agent_session_link_info{instance=%q,agent=%q,session=%q} == 1" $labels.instance $labels.agent $labels.session | query }} Job: {{ . | first | label "url" }}{{ end }}'
          runbook_url: http://{{ $labels.instance }}/runbooks/AgentContextNearlyFull
          session_url: http://{{ $labels.instance | reReplaceAll "-[0-9a-f]{8}$" ":9464" }}/sessions/{{ $labels.session | urlquery | reReplaceAll "[+]" "%20" }}?agent={{ $labels.agent | urlquery | reReplaceAll "[+]" "%20" }}
          dashboard_url: http://127.0.0.1:3000/d/agents-session?var-job={{ $labels.job | urlquery | reReplaceAll "[+]" "%20" }}&var-instance={{ $labels.instance | urlquery | reReplaceAll "[+]" "%20" }}&var-agent={{ $labels.agent | urlquery | reReplaceAll "[+]" "%20" }}&var-session={{ $labels.session | urlquery | reReplaceAll "[+]" "%20" }}
