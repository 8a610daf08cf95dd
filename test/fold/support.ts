import { native } from '../../src/agents/native/index.ts';
import type { AgentEvent } from '../../src/events/event.ts';
import { TOTALS, type TotalName } from '../../src/fold/counters.ts';
import { fold } from '../../src/fold/fold.ts';
import type { Moment, ProbeFacts } from '../../src/fold/moment.ts';
import { Owners } from '../../src/fold/owner.ts';
import { type Notice, type ReviewOptions, review } from '../../src/fold/review.ts';
import type { ModelTable } from '../../src/fold/state.ts';
import { FleetState, type FoldSettings } from '../../src/fold/state.ts';
import { SEPARATOR } from '../../src/fold/totals.ts';
import { viewOf } from '../../src/fold/view.ts';

/** Tests count in seconds from here. */
export const START = Date.UTC(2026, 0, 1) / 1000;
export const MINUTE = 60;
export const HOUR = 3600;
export const DAY = 86_400;

const limits = {
  boot_grace: 120_000,
  hang_timeout: 600_000,
  tool_timeout: 900_000,
  mcp_tool_timeout: 1_200_000,
  park_grace: 60_000,
  max_silence: 3_600_000,
  loop_threshold: 10,
};

/** `listed` costs a dollar for 1,024 tokens, so that sums are exact. */
const models: ModelTable = {
  configuredWindow: (model) => (model === 'configured' ? 500 : undefined),
  knownWindow: (model) => (model === 'listed' || model === 'configured' ? 2000 : undefined),
  cost: (model, { input, cache_read, cache_write, output }) =>
    model === 'listed' ? (input + cache_read + cache_write + output) / 1024 : undefined,
};

/** A native event, or only its type. `at` is its time; without one it happens with the event before it. */
export type Line = string | { type: string; at?: number; [field: string]: unknown };

const epochMs = (seconds: number) => (START + seconds) * 1000;

/** A collector with no I/O and a clock that the test moves. */
export class Fleet {
  readonly state: FleetState;
  readonly notices: Notice[] = [];
  probes: ProbeFacts = {};
  sleeps: [number, number][] = [];
  now = 0;
  reviewedAt?: number;

  constructor(settings: Partial<FoldSettings> = {}) {
    this.state = new FleetState({
      models,
      owners: new Owners(),
      maxLabelValues: 100,
      maxSeries: 10_000,
      keepDetails: true,
      ...settings,
    });
  }

  post(...lines: Line[]) {
    for (const line of lines) {
      const { at = this.now, ...fields } = typeof line === 'string' ? { type: line } : line;
      this.now = Math.max(this.now, at);
      const record = { session: 's', agent: 'native', time: epochMs(at), ...fields };
      const isKnown = native.channels[0].decode(record, null, (event) => fold(this.state, event as AgentEvent));
      if (!isKnown) throw new Error(`no such event: ${record.type}`);
    }
    return this;
  }

  /** Moves the clock and reviews every session. */
  at(seconds: number, options: Partial<ReviewOptions> = {}) {
    this.now = seconds;
    const previousAt = this.reviewedAt;
    this.notices.push(...review(this.state, this.moment, { probes: () => this.probes, previousAt, ...options }));
    this.reviewedAt = this.moment.now;
    return this;
  }

  probing({ outputAt, parkOutputAt, ...facts }: ProbeFacts) {
    this.probes = {
      ...facts,
      outputAt: outputAt && epochMs(outputAt),
      parkOutputAt: parkOutputAt && epochMs(parkOutputAt),
    };
    return this;
  }

  get moment(): Moment {
    return { now: epochMs(this.now), limits, sleeps: this.sleeps.map(([from, to]) => [epochMs(from), epochMs(to)]) };
  }

  views(withDetails = false) {
    const { state, probes, moment } = this;
    return [...state.sessions.values()].map((session) => viewOf(state, session, probes, moment, withDetails));
  }

  get view() {
    return this.views()[0];
  }

  /** Such as `idle`, `stalled:hung`, `working:parked` or `unlisted`. */
  statusAt(seconds: number) {
    const { view } = this.at(seconds);
    return view ? [view.status, view.stall_reason ?? view.excuse].filter(Boolean).join(':') : 'unlisted';
  }

  /** The sum of a counter's matching series, or undefined when there is none. */
  total(name: TotalName, labels: Record<string, string> = {}) {
    const names: readonly string[] = TOTALS[name].labels;
    let sum: number | undefined;
    for (const [key, value] of this.state.totals.series) {
      const [series, ...values] = key.split(SEPARATOR);
      const matches = Object.entries(labels).every(([label, wanted]) => values[names.indexOf(label)] === wanted);
      if (series === name && matches) sum = (sum ?? 0) + (value as number);
    }
    return sum;
  }

  get spans() {
    return {
      begun: this.total('parked_spans_total') ?? 0,
      woken: this.total('parked_spans_woken_total') ?? 0,
      abandoned: this.total('parked_spans_abandoned_total') ?? 0,
    };
  }

  /** Everything that a checkpoint would hold. */
  get saved() {
    const tables = Object.entries(this.state.tables).map(([name, table]) => [name, [...table]]);
    const { keys, rows } = this.state.ids.export(true);
    const flat = (parts) => parts.flatMap((part) => [...part]);
    return JSON.stringify({ tables: Object.fromEntries(tables), keys: flat(keys), rows: flat(rows) });
  }
}

export const fleet = (...lines: Line[]) => new Fleet().post(...lines);

const of =
  (type: string, defaults = {}) =>
  (fields: Record<string, unknown> = {}) => ({ type, ...defaults, ...fields });

export const call = of('model_call');
export const parked = of('parked');
export const tool = of('tool_started', { call: 'c' });
export const pull = of('pull_request', { url: 'https://github.com/acme/app/pull/7' });
export const launched = of('session_started', { expects_signal: true });
export const turnEnded = of('turn_ended');
export const sessionEnded = of('session_ended');

/** The same event every `step` seconds, up to and including `to`. */
export function every(step: number, to: number, event: { type: string; [field: string]: unknown }, from = 0) {
  return Array.from({ length: Math.floor((to - from) / step) }, (_, i) => ({ ...event, at: from + (i + 1) * step }));
}
