// Written as text, since its comments are the instructions. It uses only what Alertmanager 0.25 has.
import { span } from '../base/duration.ts';
import type { AlertsConfig } from '../config/alerts.ts';

const SECRETS = '/etc/alertmanager/secrets';
const TITLE = '{{ .GroupLabels.alertname }} {{ .Status }}';
// A project or session named <!channel> must stay text.
const FOR_SLACK = 'reReplaceAll "&" "&amp;" | reReplaceAll "<" "&lt;" | reReplaceAll ">" "&gt;"';

export function alertmanagerConfig(config: AlertsConfig): string {
  return `route:
  receiver: on-call
  # Severity is left out, so that a warning, its critical and their resolve are one incident.
  group_by: [alertname, instance, agent, user]
  group_wait: ${span(config.group_wait)}
  group_interval: ${span(config.group_interval)}
  repeat_interval: ${span(config.repeat_interval)}
  routes:
    - matchers: ['severity=~"info|none"']
      receiver: nobody

    # To page an agent's owner, copy this for each user and team, and uncomment their receivers at the end.
    # The first match wins: the user, else their team, else on-call.

    # - matchers: ['user="USER"']
    #   receiver: user-USER
    # - matchers: ['team="TEAM"']
    #   receiver: team-TEAM

inhibit_rules:
  # A critical alert mutes its own warning.
  - source_matchers: ['severity="critical"']
    target_matchers: ['severity="warning"']
    equal: [alertname, instance, agent, session]
  # What is known of a host whose collector is down or silent is out of date.
  - source_matchers: ['alertname=~"AgentExporterDown|AgentExporterSilent"']
    target_matchers: ['alertname=~"Agent.+"', 'alertname!~"AgentExporterDown|AgentExporterSilent"']
    equal: [instance]
  # A provider's outage is one page, and not one for each session.
  - source_matchers: ['alertname="AgentFleetWedged"']
    target_matchers: ['alertname=~"AgentStalled|AgentNoProgress"']
    equal: [agent]

receivers:
  - name: nobody
  # Until you uncomment a block below, alerts show only on Alertmanager's own page.
  - name: on-call

    # slack_configs:
    #   - api_url_file: ${SECRETS}/slack-url
    #     send_resolved: true
    #     title: '${TITLE}'
    #     fallback: '${TITLE}'
    #     text: |-
    #       {{ range .Alerts }}{{ if eq .Status "firing" }}{{ .Labels.severity }}{{ else }}resolved{{ end }}: {{ .Annotations.description | ${FOR_SLACK} }} <{{ .Annotations.runbook_url }}|Runbook>{{ with .Annotations.session_url }} <{{ . }}|Session>{{ end }}{{ with .Annotations.dashboard_url }} <{{ . }}|Dashboard>{{ end }}
    #       {{ end }}

    # pagerduty_configs:
    #   - routing_key_file: ${SECRETS}/pagerduty-key
    #     severity: '{{ if eq .CommonLabels.severity "warning" }}warning{{ else }}critical{{ end }}'
    #     description: '{{ range .Alerts.Firing }}{{ .Annotations.description }} {{ end }}'
    #     links:
    #       - href: '{{ (index .Alerts 0).Annotations.runbook_url }}'
    #         text: Runbook
    #       - href: '{{ (index .Alerts 0).Annotations.session_url }}'
    #         text: Session
    #       - href: '{{ (index .Alerts 0).Annotations.dashboard_url }}'
    #         text: Dashboard

    # webhook_configs:
    #   - url: http://127.0.0.1:5001/alerts
    #     http_config:
    #       authorization:
    #         credentials_file: ${SECRETS}/webhook-token

  # Any of the blocks above works for an owner too.

  # - name: user-USER
  #   webhook_configs:
  #     - url: http://127.0.0.1:5001/users/USER
  # - name: team-TEAM
  #   webhook_configs:
  #     - url: http://127.0.0.1:5001/teams/TEAM
`;
}
