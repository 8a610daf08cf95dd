// Tables with one row a session.
import { CAUSE_ADVICE, STALL_ADVICE } from '../../wall/appearance.ts';
import { SESSION, type Select } from '../rules/promql.ts';
import { AGENT, HOST, LINKED_SESSION, OWNER_AND_PLACE, PROJECT, TEAM, USER } from './layout.ts';
import type { AnyPanel, PanelOptions } from './panels.ts';
import { inferredStatus, type Scope } from './queries.ts';
import { AMOUNT, BAD, STATUS_BY_NAME, type Steps, valueMappings } from './styles.ts';
import { type Column, countColumn, gaugeColumn, table, timeColumn } from './table.ts';

const ADVICE = Object.entries({
  ...STALL_ADVICE,
  ...CAUSE_ADVICE,
  needs_input: { what: 'Waits for an answer or a permission', todo: 'Answer it.' },
});

export const contextSteps = ({ config }: Scope): Steps => [AMOUNT, [config.context_ratio, BAD]];

const STATUS: Column = {
  title: 'Status',
  label: 'status',
  width: 180,
  mappings: STATUS_BY_NAME,
  cell: 'color-background',
};
const advice = (field: 'what' | 'todo'): Column['mappings'] =>
  valueMappings(ADVICE.map(([reason, texts]) => [reason, texts[field]]));
const REASON: Column = { title: 'Reason', label: 'reason', mappings: advice('what') };
const NEXT_STEP: Column = { title: 'What to do', label: 'advice', mappings: advice('todo') };

const age = (scope: Scope, title: string, moment: string): Column => ({
  title,
  query: `time() - ${scope.agent(`agent_session_${moment}_timestamp_seconds`)}`,
  unit: 'dtdurations',
  width: 170,
});

/** Adds labels from an info metric, and keeps the sessions that have none. */
function joined(sessions: string, info: string, label: string): string {
  const lookup = `topk by (${SESSION}) (1, ${info} == 1)`;
  return `(${sessions}) * on (${SESSION}) group_left (${label}) ${lookup}\nor on (${SESSION}) (${sessions})`;
}

/** One series a session, whose `status` is a key of `STATUS_BY_NAME`. */
function currentStatus(scope: Scope, select: Select, ...matchers: string[]): string {
  const inferred = inferredStatus(scope, select, ...matchers);
  const marked = `label_replace(${inferred}, "status", "inferred_$1", "status", "(.+)")`;
  return `${marked} or on (${SESSION}) ${select('agent_session_status', ...matchers)} == 1`;
}

function withReasons(scope: Scope, select: Select, ...matchers: string[]): string {
  const causes = `label_replace(${scope.agent('agent_session_cause_info')} == 1, "reason", "$1", "cause", "(.+)")`;
  const known = `(${causes} or on (${SESSION}) ${scope.agent('agent_session_stall_info')})`;
  const explained = joined(currentStatus(scope, select, ...matchers), known, 'reason');
  // A session that needs input for no particular cause has its status as its reason.
  const both = `label_join(${explained}, "advice", "", "status", "reason")`;
  const reasons = `label_replace(${both}, "reason", "$1", "advice", "(needs_input)")`;
  return `label_replace(${reasons}, "advice", "$1", "reason", "(.+)")`;
}

/** `matchers` narrow `agent_session_status`. */
export function adviceTable(scope: Scope, options: PanelOptions, select: Select, ...matchers: string[]): AnyPanel {
  return table({
    ...options,
    rows: withReasons(scope, select, ...matchers),
    key: SESSION,
    columns: [STATUS, age(scope, 'For', 'status_since'), REASON, NEXT_STEP, PROJECT, ...OWNER_AND_PLACE],
    sort: { by: 'For', descending: true },
  });
}

export function allSessionsTable(scope: Scope): AnyPanel {
  const { agent, project } = scope;
  return table({
    title: 'All sessions',
    description: 'Every listed session. A dash means that the agent has not said. Cost leaves out the unpriced calls.',
    empty: 'No collector reports a session',
    size: [24, 10],
    rows: joined(currentStatus(scope, project), agent('agent_session_info'), 'model'),
    key: SESSION,
    columns: [
      STATUS,
      age(scope, 'For', 'status_since'),
      PROJECT,
      USER,
      TEAM,
      AGENT,
      { title: 'Model', label: 'model' },
      gaugeColumn('Context', agent('agent_session_context_ratio'), contextSteps(scope)),
      { title: 'Cost', query: agent('agent_session_cost_usd'), unit: 'currencyUSD', width: 90 },
      countColumn('Unpriced calls', agent('agent_session_unpriced_calls')),
      age(scope, 'Silent for', 'last_event'),
      HOST,
      LINKED_SESSION,
    ],
    sort: { by: 'Silent for' },
  });
}

export function stalledInRangeTable({ agent, project, config }: Scope): AnyPanel {
  const scrapes = `sum_over_time(${agent('agent_session_stall_info')}[$__range])`;
  const stalled = `max_over_time(${project('agent_session_status', 'status="stalled"')}[$__range]) == 1`;
  // A session whose project or owner changed has several series.
  const facts = `topk by (${SESSION}) (1, ${stalled})`;
  const rows = `${scrapes} * ${config.scrape_interval / 1000} * on (${SESSION}) group_left (project, user, team) ${facts}`;
  return table({
    title: 'Stalled in this range',
    description:
      'Each session that stalled, once for each reason, even if it has since recovered or ended. The time is from the number of scrapes that saw it. Click a session for its history.',
    empty: 'No collector reported a stalled session in this range',
    size: [24, 9],
    rows,
    key: `${SESSION}, reason`,
    columns: [
      REASON,
      { title: 'Stalled for', query: rows, unit: 'dtdurations', width: 170 },
      timeColumn(
        'Latest event',
        `(${scrapes} * 0 + on (${SESSION}) group_left () max by (${SESSION}) (max_over_time(${agent('agent_session_last_event_timestamp_seconds')}[$__range])))`,
      ),
      PROJECT,
      ...OWNER_AND_PLACE,
    ],
    sort: { by: 'Stalled for', descending: true },
  });
}

export function parksTable({ agent, project }: Scope): AnyPanel {
  const start = agent('agent_session_park_start_timestamp_seconds');
  const deadline = agent('agent_session_park_deadline_timestamp_seconds');
  const rows = `(time() - ${start}) and on (${SESSION}) ${project('agent_session_info')}`;
  return table({
    title: 'Parked now',
    description: 'Sessions that wait on purpose. The time left is negative once the deadline has passed.',
    empty: 'No collector reports a parked session',
    size: [24, 6],
    rows,
    key: SESSION,
    columns: [
      { title: 'Kind', label: 'kind' },
      { title: 'Waited', query: rows, unit: 's' },
      { title: 'Allowed', query: `${deadline} - ${start}`, unit: 's' },
      { title: 'Left', query: `${deadline} - time()`, unit: 's', cell: 'color-text', steps: [BAD, [0, 'text']] },
      AGENT,
      HOST,
      LINKED_SESSION,
    ],
    sort: { by: 'Left' },
  });
}
