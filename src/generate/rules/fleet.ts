// Alerts about many sessions at once: the provider, the quota and the bill.
import { span } from '../../base/duration.ts';
import type { AlertsConfig } from '../../config/alerts.ts';
import { unlessAway } from './intermittent.ts';
import { lines, nested, SESSION, type Select, withOwner } from './promql.ts';
import { alert, anyHostOf, HOST, heldOverRestart, page, type Rule, type RuleGroup } from './rule.ts';
import { BETWEEN_TURNS } from './sessions.ts';

function wedged(config: AlertsConfig, select: Select): Rule[] {
  const { sessions, after, for: hold } = config.fleet_wedged;
  const progress = select('agent_session_progress_timestamp_seconds');
  const turnOpen = select('agent_session_turn_open');
  const parkStart = 'agent_session_park_start_timestamp_seconds';
  // Without the turn gauge, the stall reason and the kind of park tell whether a turn is open.
  const looksBetweenTurns = nested(
    `${select('agent_session_stall_info', 'reason!~"hung|looping"')} == 1`,
    `or ${select(parkStart, BETWEEN_TURNS)}`,
  );
  const inTurn = (statuses: string): string =>
    lines(
      `${select('agent_session_status', 'mode="headless"', `status=~"${statuses}"`)} == 1`,
      `unless on (${SESSION}) ${turnOpen} == 0`,
      `unless on (${SESSION}) ${nested(`${looksBetweenTurns} unless on (${SESSION}) ${turnOpen}`)}`,
    );
  const countOf = (record: string, statuses: string, ...conditions: string[]) =>
    heldOverRestart(
      config,
      record,
      { alert: 'AgentFleetWedged', on: 'agent' },
      `count without (session, project, mode, status) ${nested(inTurn(statuses), ...conditions)}`,
    );
  // A session whose source is silent inside turns has no progress gauge, and is left out of both counts.
  const all = countOf(
    'instance_agent:agent_headless_turns:count',
    'working|stalled|needs_input',
    `and on (${SESSION}) ${progress}`,
  );
  const stuck = countOf(
    'instance_agent:agent_headless_turns_wedged:count',
    'working|stalled',
    `and on (${SESSION}) ${progress} < time() - ${after / 1000}`,
    `unless on (${SESSION}) ${select(parkStart)}`,
    `unless on (${SESSION}) ${select('agent_session_tool_start_timestamp_seconds')}`,
  );
  const total = (record: string): string => `sum by (agent) ${nested(unlessAway(config, select(record)))}`;
  const host = anyHostOf(stuck.record, 'agent');
  return [
    all,
    stuck,
    alert(config, {
      name: 'AgentFleetWedged',
      severity: 'critical',
      expr: lines(`${total(stuck.record)} >= ${sessions}`, `and ${total(stuck.record)} > ${total(all.record)} / 2`),
      hold,
      host,
      summary: "Most of an agent's headless sessions have stopped at once.",
      description: `{{ $value }} headless {{ $labels.agent }} sessions, most of those in a turn, have made no progress for over ${span(after)} with no wait and no open tool. The provider is probably down. One of their hosts is ${host}.`,
    }),
  ];
}

function quota(config: AlertsConfig, select: Select): Rule {
  return alert(config, {
    name: 'AgentQuotaNearlyUsed',
    severity: 'info',
    expr: `${select('agent_quota_used_ratio')} >= ${config.quota_ratio}`,
    summary: "A coding agent's quota is nearly used.",
    description: `The {{ $labels.agent }} profile {{ $labels.profile }} on ${HOST} has used {{ $value | humanizePercentage }} of its {{ $labels.window }} quota.`,
  });
}

function spend(config: AlertsConfig, select: Select): Rule[] {
  const { usd_per_hour, for: hold } = config.spend;
  const record = 'instance:model_cost_usd_per_hour:rate5m';
  const unpriced = 'printf "rate(model_unpriced_calls_total{instance=%q}[5m]) > 0" $labels.instance | query';
  // The limit is for the whole host. Its `user` and `team` are those of the scrape target, which every series has.
  const summed = 'agent, project, model, user, team, exported_user, exported_team';
  const ofHost = `sum without (${summed}) (rate(${select('model_cost_usd_total')}[5m])) * 3600`;
  return [
    { record, expr: withOwner(ofHost, 'instance', `last_over_time(${select('agent_exporter_ready')}[5m])`) },
    page(config, {
      name: 'AgentSpendHigh',
      severity: 'warning',
      expr: `${select(record)} > ${usd_per_hour}`,
      hold,
      summary: 'Coding agents are spending fast.',
      description: `Agents on ${HOST} are spending about {{ $value | printf "%.0f" }} US dollars an hour, and have been over ${usd_per_hour} for at least ${span(hold)}.{{ if ${unpriced} }} That leaves out calls that have no price.{{ end }}`,
    }),
  ];
}

export const fleet: RuleGroup = [wedged, quota, spend];
