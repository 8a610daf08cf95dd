import type { EventOf, Usage } from '../events/event.ts';
import type { TotalName } from './counters.ts';
import type { Amounts } from './dedupe/amounts.ts';
import { IdIndex } from './dedupe/id-index.ts';
import type { JobSuccess } from './jobs.ts';
import type { Owners } from './owner.ts';
import type { InputRequest, OpenTool, Park, Session } from './session.ts';
import { type KeyValueTable, Table } from './table.ts';
import type { Timeline } from './timeline.ts';
import { type Tally, Totals, type TotalsLimits } from './totals.ts';

/** In milliseconds, but for `loop_threshold`. */
export interface StatusLimits {
  boot_grace: number;
  hang_timeout: number;
  tool_timeout: number;
  mcp_tool_timeout: number;
  park_grace: number;
  max_silence: number;
  loop_threshold: number;
}

/** What sets a call's price besides its model and tokens. */
export type PriceTerms = Partial<Pick<EventOf<'model_call'>, 'time' | 'tier' | 'region' | 'web_searches'>>;

/** Prices and window sizes. Look-ups are pure. */
export interface ModelTable {
  configuredWindow(model: string): number | undefined;
  knownWindow(model: string): number | undefined;
  /** In US dollars, or undefined when the model has no price. `promptTokens` picks the rates for a long prompt. */
  cost(model: string, usage: Usage, promptTokens: number, terms?: PriceTerms): number | undefined;
}

export interface FoldSettings extends TotalsLimits {
  models: ModelTable;
  owners: Owners;
  /** The config's `homes`, by which whoever feeds the fold sets each event's `homeUser`. */
  homes?: readonly string[];
  /** The most sessions to list, and the limits by which to judge which of them need it most. Default: all. */
  listing?: { maxSessions: number; limits: StatusLimits };
  /** The limits by which to judge status for timelines. Without them, none is kept. */
  timelines?: StatusLimits;
  keepDetails: boolean;
}

export interface Quota {
  agent: string;
  profile: string;
  window: string;
  limit?: string;
  usedRatio?: number;
  resetsAt?: number;
  at: number;
}

/** What has yet to be counted, and when it arrived. Checkpoints hold it. */
export type Waiting = { since: number } & (
  | { kind: 'call'; call: EventOf<'model_call'> }
  /** The cost of a call whose tokens are counted. `calls` is how many calls it added. */
  | { kind: 'cost'; call: EventOf<'model_call'>; calls: number }
  | { kind: 'count'; name: TotalName; labels: readonly string[]; amount: number }
);

/** What the `model_*` counters gained, once copies were set aside, and when the work was done. */
export interface UsageChange {
  time: number;
  session: Session;
  model: string;
  added: Amounts;
  unpricedCalls: number;
}

/** Everything that events have built. */
export class FleetState {
  readonly sessions = new Table<Session>();
  /** The latest sessions to be unlisted, so that one that resumes still has its project and cost. */
  readonly forgotten: KeyValueTable<Session>;
  readonly quotas = new Table<Quota>();
  /** Windows that agents reported, by agent and model. */
  readonly windows = new Table<number>();
  /** By session. */
  readonly waiting = new Table<Waiting[]>();
  /** By session. They are apart from the sessions, which are saved far more often. */
  readonly timelines = new Table<Timeline>();
  /** By owner and key. */
  readonly jobs = new Table<JobSuccess>();
  readonly ids = new IdIndex();
  readonly totals: Totals;
  /** The agents' own text. It is kept outside the sessions, so that it can never be saved. */
  details = new WeakMap<OpenTool | Park | InputRequest, string>();
  titles = new WeakMap<Session, string>();
  outputLines = new WeakMap<OpenTool | Park, string>();
  /** Where events are counted. It is `NO_TALLY` while old files are read again after a checkpoint was lost. */
  tally: Tally;
  onUsage?: (change: UsageChange) => void;
  /** The events being folded are too old for their text to be shown, and keeping it would slow a catch-up. */
  isReadingOld = false;
  /** The catch-up is over, so snapshots show the counters. */
  isCaughtUp = false;
  /** When the last run of the collector stopped watching. */
  watchedUntil = 0;

  constructor(
    public settings: FoldSettings,
    forgotten: KeyValueTable<Session> = new Table(),
  ) {
    this.forgotten = forgotten;
    this.totals = new Totals(settings);
    this.tally = this.totals;
  }

  /** Applies to the events that follow. What has been counted stays as it is. */
  configure(settings: FoldSettings): void {
    this.settings = settings;
    this.totals.limits = settings;
    if (settings.keepDetails) return;
    this.details = new WeakMap();
    this.titles = new WeakMap();
    this.outputLines = new WeakMap();
  }

  /** What a checkpoint holds besides `ids`, by the name it is saved under. */
  get tables(): Record<string, KeyValueTable<unknown>> {
    const { sessions, forgotten, quotas, windows, waiting, timelines, jobs, totals } = this;
    return {
      sessions,
      forgotten,
      quotas,
      windows,
      waiting,
      timelines,
      jobs,
      series: totals.series,
      labelValues: totals.values.table,
    };
  }
}

/** What the handler of one event works on. */
export interface Step {
  state: FleetState;
  session: Session;
  tally: Tally;
}

/** The most open tools that one session may hold, and likewise parks, requests and pull requests. */
const MAX_OPEN_ITEMS = 256;

/** Returns the oldest item if it had to be dropped to make room. */
export function addBounded<Item>({ tally }: Step, items: Item[], item: Item): Item | undefined {
  if (items.push(item) <= MAX_OPEN_ITEMS) return undefined;
  tally.add('agent_exporter_limit_hits_total', ['open_items']);
  return items.shift();
}
