// The counters and histograms that the fold keeps. Checkpoints hold label values in this order: only append.

export interface TotalDeclaration {
  readonly help: string;
  readonly labels: readonly string[];
  /** Upper bounds, which make it a histogram. */
  readonly buckets?: readonly number[];
}

const CALL = ['agent', 'project', 'model'] as const;
/** Last, since a series that has no owner leaves them out of its key, as older checkpoints do. */
const OWNER = ['user', 'team'] as const;
const PARK = ['agent', 'kind'] as const;

export const TOTALS = {
  model_calls_total: { help: 'Model responses that landed, each counted once.', labels: [...CALL, 'role', ...OWNER] },
  model_tokens_total: {
    help: 'Tokens by type. The types never overlap: input is uncached, and output includes reasoning.',
    labels: [...CALL, 'role', 'type', ...OWNER],
  },
  model_cost_usd_total: {
    help: "Cost in US dollars: the agent's own figure, else the price table's.",
    labels: [...CALL, ...OWNER],
  },
  model_unpriced_calls_total: {
    help: 'Calls whose cost is unknown, and so missing from the cost.',
    labels: [...CALL, ...OWNER],
  },
  model_retries_total: { help: 'Model attempts that failed and were made again.', labels: ['agent', ...OWNER] },
  model_call_duration_seconds: {
    help: 'Time that model calls took, where the agent reports it.',
    labels: ['agent'],
    buckets: [1, 2.5, 5, 10, 20, 40, 80, 160, 320, 640, 1800],
  },
  parked_spans_total: { help: 'Deliberate waits begun.', labels: PARK },
  parked_spans_woken_total: { help: 'Waits that ended with a wake.', labels: PARK },
  parked_spans_abandoned_total: { help: 'Waits that ended with no wake.', labels: PARK },
  parked_polls_total: { help: 'Polls that woken waits used.', labels: PARK },
  parked_deadline_secs_total: { help: 'Seconds that waits were allowed, not the seconds they took.', labels: PARK },
  agent_turns_total: { help: 'Turns that ended.', labels: ['agent', 'outcome'] },
  agent_turn_duration_seconds: {
    help: 'Time from the start of a turn to its end.',
    labels: ['agent'],
    buckets: [5, 15, 30, 60, 120, 300, 600, 1800, 3600, 14_400],
  },
  agent_stages_total: { help: 'Pipeline stages begun.', labels: ['agent'] },
  agent_compactions_total: { help: 'Compactions of a context.', labels: ['agent'] },
  agent_loops_detected_total: { help: 'Loops that agents detected in their own work.', labels: ['agent'] },
  agent_tool_calls_total: { help: 'Tool calls, counted at their start.', labels: ['agent', 'tool'] },
  agent_tool_failures_total: { help: 'Tool calls that ended in an error.', labels: ['agent', 'tool'] },
  agent_stalls_total: { help: 'Times that a session became stalled.', labels: ['agent', 'reason'] },
  agent_stalls_suppressed_total: {
    help: 'Silences past the hang timeout that had an excuse.',
    labels: ['agent', 'excuse'],
  },
  agent_status_seconds_total: { help: 'Time that listed sessions spent in each status.', labels: ['agent', 'status'] },
  agent_exporter_lines_total: { help: 'Lines read, not counting blank ones.', labels: ['agent'] },
  agent_exporter_bad_lines_total: { help: 'Lines that were damaged, and skipped.', labels: ['agent'] },
  agent_exporter_unknown_records_total: { help: 'Records of a type that is not known.', labels: ['agent'] },
  agent_exporter_expected_records_total: {
    help: 'Records that the metrics need, whether read or missed. The kinds are `usage`, `turns` and `format`.',
    labels: ['agent', 'kind'],
  },
  agent_exporter_missed_records_total: {
    help: 'Expected records that were not read, as when an agent renames them or a source has the wrong format.',
    labels: ['agent', 'kind'],
  },
  agent_exporter_push_failures_total: {
    help: 'OTLP pushes that were refused or never arrived, after any retries.',
    labels: [],
  },
  agent_exporter_limit_hits_total: {
    help: 'Times that input went past a stated limit, and was refused, dropped or put under `other`.',
    labels: ['limit'],
  },
} as const satisfies Record<string, TotalDeclaration>;

export type TotalName = keyof typeof TOTALS;
