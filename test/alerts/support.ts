// Writes `promtool test rules` files from series given as functions of the minute.
import { stringify } from 'yaml';

export const HOST = { job: 'agent-state-metrics', instance: 'devbox:9464' };

type Value = number | boolean | undefined;
/** A constant, or the value at each minute. Undefined is a scrape that left the series out. */
type Values = Value | ((minute: number) => Value);
export interface Series {
  name: string;
  labels: Record<string, string>;
  values: Values;
  /** It ends with no staleness marker. */
  isUnmarked?: boolean;
}

export interface Case {
  name: string;
  series: Series[];
  /** By minute: the severity of each alert of this name that fires. No other alert may be firing, bar `besides`. */
  firing?: Record<number, string[]>;
  /** For a near miss: the minute up to which the alert never fires. */
  silentUntil?: number;
  besides?: string[];
  stepMinutes?: number;
  /** The `alerts:` section, where the defaults will not do. */
  config?: Record<string, unknown>;
  /** The one alert that fires at a minute, in full. */
  says?: { at: number; labels: Record<string, string>; summary: string; description: string; [link: string]: unknown };
}

export const series = (name, values: Values, labels = {}): Series => ({ name, labels: { ...HOST, ...labels }, values });

const valueAt = (values, minute: number) => (typeof values === 'function' ? values(minute) : values);

/** A session's series. Each fact is a constant or a function of the minute, and moments are in minutes. */
export function session(id: string, facts): Series[] {
  const {
    status,
    reason,
    cause,
    inferred,
    park = {},
    tool,
    inTurn,
    project = 'shop',
    mode = 'headless',
    labels: more,
  } = facts;
  const labels = { agent: 'codex', session: id, ...more };
  const listed = (values) => (minute) => (valueAt(status, minute) === undefined ? undefined : valueAt(values, minute));
  const moment = (name, values, extra = {}) =>
    series(
      `agent_session_${name}_timestamp_seconds`,
      listed((minute) => valueAt(values, minute) && valueAt(values, minute) * 60),
      { ...labels, ...extra },
    );
  const oneHot = (name) => (minute) => valueAt(status, minute) === name;
  const only = (fact, value, values) =>
    listed((minute) => (valueAt(fact, minute) === value ? values(minute) : undefined));
  return [
    ...['shop', 'site'].flatMap((name) =>
      ['working', 'stalled', 'needs_input', 'ready', 'idle'].map((each) =>
        series('agent_session_status', only(project, name, oneHot(each)), {
          ...labels,
          project: name,
          mode,
          status: each,
        }),
      ),
    ),
    ...['hung', 'looping', 'park_overdue', 'died', 'failed', 'unfinished_pr'].map((each) =>
      series(
        'agent_session_stall_info',
        only(reason, each, (minute) => oneHot('stalled')(minute) || undefined),
        { ...labels, reason: each },
      ),
    ),
    series('agent_session_cause_info', listed(cause && 1), { ...labels, cause }),
    series('agent_session_link_info', listed(facts.link && 1), { ...labels, url: facts.link }),
    series('agent_session_exit_code', listed(facts.exitCode), labels),
    series('agent_session_status_inferred', listed(inferred), labels),
    series('agent_session_turn_open', listed(inTurn), labels),
    moment('status_since', facts.since),
    moment('progress', facts.progress),
    moment('last_event', facts.lastEvent),
    moment('park_start', park.start, { kind: park.kind }),
    moment('tool_start', tool, { tool: 'Bash' }),
  ];
}

const lengthOf = ({ firing = {}, silentUntil = 0 }: Case) =>
  Math.ceil(Math.max(silentUntil, ...Object.keys(firing).map(Number)));

/** The minutes between scrapes and between evaluations. Long cases are coarser, to keep them quick. */
const stepOf = (each: Case) => each.stepMinutes ?? (lengthOf(each) >= 20 ? 1 : 0.5);

function input({ name, labels, values, isUnmarked }: Series, minutes: number, step: number) {
  const points = Array.from({ length: minutes / step + 1 }, (_, i) => valueAt(values, i * step));
  if (points.every((point) => point === undefined)) return [];
  const gap = (i) => (isUnmarked || points[i - 1] === undefined ? '_' : 'stale');
  const matchers = Object.entries(labels).map(([key, value]) => `${key}=${JSON.stringify(value)}`);
  return {
    series: `${name}{${matchers}}`,
    values: points.map((point, i) => (point === undefined ? gap(i) : Number(point))).join(' '),
  };
}

const linksOf = ({ job, agent, session }) =>
  session && {
    session_url: `http://devbox:9464/sessions/${encodeURIComponent(session)}?agent=${agent}`,
    dashboard_url: `http://127.0.0.1:3000/d/agents-session?var-job=${job}&var-instance=devbox%3A9464&var-agent=${agent}&var-session=${encodeURIComponent(session)}`,
  };

function group(alert: string, scenario: Case) {
  const { name, series, firing = {}, silentUntil, besides = [], says } = scenario;
  const step = stepOf(scenario);
  const alerts = `ALERTS{alertstate="firing", alertname!~"${besides.join('|')}"}`;
  const check = (expr, minute, severities) => ({
    expr: `count by (alertname, severity) (${expr})`,
    eval_time: `${minute * 60}s`,
    exp_samples: [...new Set(severities)].map((severity) => ({
      labels: `{alertname="${alert}", severity="${severity}"}`,
      value: severities.filter((each) => each === severity).length,
    })),
  });
  const inFull = ({ at, labels, ...text }) => ({
    alertname: alert,
    eval_time: `${at * 60}s`,
    exp_alerts: [
      {
        exp_labels: labels,
        exp_annotations: { runbook_url: `http://devbox:9464/runbooks/${alert}`, ...linksOf(labels), ...text },
      },
    ],
  });
  return {
    name,
    interval: `${step * 60}s`,
    input_series: series.flatMap((each) => input(each, lengthOf(scenario), step)),
    promql_expr_test: [
      ...Object.entries(firing).map(([minute, severities]) => check(alerts, Number(minute), severities)),
      ...(silentUntil ? [check(`count_over_time(${alerts}[1y])`, silentUntil, [])] : []),
    ],
    alert_rule_test: says ? [inFull(says)] : [],
  };
}

export function promtoolFile(alert: string, each: Case) {
  const file = {
    rule_files: ['alerts/*.yml'],
    evaluation_interval: `${stepOf(each) * 60}s`,
    tests: [group(alert, each)],
  };
  return stringify(file, { lineWidth: 0, aliasDuplicateObjects: false });
}
