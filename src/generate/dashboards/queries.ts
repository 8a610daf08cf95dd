import type { AlertsConfig } from '../../config/alerts.ts';
import { STATUSES, type Status } from '../../fold/session.ts';
import { faultsOf } from '../rules/collector.ts';
import { REMEMBERED } from '../rules/intermittent.ts';
import { SESSION, type Select, selectorFor } from '../rules/promql.ts';

const OPERATOR_LABELS = ['job', 'instance'];
/** The variables that every dashboard has. */
export const FILTERS = [...OPERATOR_LABELS, 'agent', 'project', 'team', 'user'];

/**
 * Matches a label to the variable of its name. Unless a feature toggle is on, Grafana leaves a double quote in a value
 * unescaped, so the values that agents supply go in a raw string. The collector keeps backticks out of those labels.
 */
function matcher(label: string, alternatives: string): string {
  if (OPERATOR_LABELS.includes(label)) return `${label}=~"$${label}${alternatives}"`;
  return `${label}=~\`\${${label}:regex}${alternatives}\``;
}

export const chosen = (label: string): string => matcher(label, '');

/** For series that may lack the label, and must then stay in view. */
export const chosenOrAbsent = (label: string): string => matcher(label, '|');

/** For the description of a panel whose series have only an agent. */
export const UNFILTERED = 'Covers every project, user and team.';

/** Worst first, so that `min` gives the fleet's state. A laptop that is away is nobody's concern. */
export const HEALTH = { down: 0, silent: 1, starting: 2, blind: 3, up: 4, away: 5 } as const;

/** Selectors, each narrowed by one more of the dashboard's variables. */
export interface Scope {
  config: AlertsConfig;
  host: Select;
  agent: Select;
  /** With the team and user. */
  owner: Select;
  /** With those too. */
  project: Select;
  session: Select;
}

export function scopeOf(config: AlertsConfig): Scope {
  const select = selectorFor(config);
  const by =
    (...labels: string[]): Select =>
    (metric, ...matchers) =>
      select(metric, ...[...OPERATOR_LABELS, ...labels].map(chosen), ...matchers);
  return {
    config,
    host: by(),
    agent: by('agent'),
    owner: by('agent', 'team', 'user'),
    project: by('agent', 'project', 'team', 'user'),
    session: by('agent', 'session'),
  };
}

const grouped = (by?: string): string => (by ? `sum by (${by}) ` : 'sum');

export const perSecond = (series: string, by?: string): string => `${grouped(by)}(rate(${series}[$__rate_interval]))`;
export const perMinute = (series: string, by?: string): string => `${perSecond(series, by)} * 60`;
export const total = (series: string, by?: string): string => `${grouped(by)}(increase(${series}[$__range]))`;
export const count = (series: string, by?: string): string => `round(${total(series, by)})`;
export const ratio = (part: string, whole: string): string => `${part} / (${whole} > 0)`;

/** Gives a value to each of `labels` that a series lacks, so that it has a name in a legend and a row of its own. */
export const named = (expression: string, ...labels: string[]): string =>
  labels.reduce((inner, label) => `label_replace(${inner}, "${label}", "(none)", "${label}", "")`, expression);

/** The status series of the sessions whose status is inferred. The mark itself has no user or team to filter by. */
export function inferredStatus({ agent }: Scope, select: Select, ...matchers: string[]): string {
  const mark = `${agent('agent_session_status_inferred', ...matchers)} == 1`;
  return `${select('agent_session_status', ...matchers)} == 1 and on (${SESSION}) ${mark}`;
}

/** An inferred status has a code of its own, above all the others. */
export function statusCode(status: Status, isInferred = false): number {
  return STATUSES.indexOf(status) + 1 + (isInferred ? STATUSES.length : 0);
}

/** One series a session, whose value is its status' code. */
export function statusCodes(scope: Scope, select: Select): string {
  const all = [
    ...STATUSES.map(
      (status) => `(${inferredStatus(scope, select, `status="${status}"`)}) * ${statusCode(status, true)}`,
    ),
    ...STATUSES.map(
      (status) => `(${select('agent_session_status', `status="${status}"`)} == 1) * ${statusCode(status)}`,
    ),
  ];
  return `max by (${SESSION}, project) (${all.join(' or ')})`;
}

/** One series a collector, whose value is from HEALTH. One that pushes has no `up`, and is judged by its samples' age. */
export function health({ config, host }: Scope): string {
  const ready = host('agent_exporter_ready');
  const seen = `present_over_time(${ready}[1d])`;
  const fresh = `time() - timestamp(${ready}) < ${Math.max(90, (4 * config.scrape_interval) / 1000)}`;
  // "All" jobs means all of ours, and not everything else that this Prometheus scrapes.
  const scraped = `${host('up', `job="${config.job}"`)} or (${host('up')} and on (job, instance) ${seen})`;
  const faults = faultsOf(config, host).map(([, condition]) => condition);
  // A target that was taken out of Prometheus, or a pusher whose last push said that it was stopping.
  const removed = `present_over_time(${host('up')}[1d]) or last_over_time(${host('agent_exporter_pushing')}[1d]) == 0`;
  const down = `(${scraped}) == 0`;
  const silent = `${seen} unless on (job, instance) (${fresh} or ${removed})`;
  // Without the rules, a host is known to be intermittent for a day.
  const lastSaid = `last_over_time(${host('agent_host_intermittent')}[1d]) or last_over_time(${host(REMEMBERED)}[30d])`;
  const states = [
    [HEALTH.away, `(${down} or ${silent}) and on (job, instance) (${lastSaid}) == 1`],
    [HEALTH.down, down],
    [HEALTH.silent, silent],
    [HEALTH.starting, `${ready} == 0`],
    [HEALTH.blind, faults.join(' or ')],
    [HEALTH.up, ready],
  ];
  return states.map(([code, condition]) => `group by (instance) (${condition}) * ${code}`).join('\nor ');
}

/** "None" is claimed only while some chosen collector reports, and the others do too or are away. */
export function orZero(scope: Scope, expression: string): string {
  return `${expression} > 0\nor 0 * (min(${health(scope)}) > ${HEALTH.starting} < ${HEALTH.away})`;
}
