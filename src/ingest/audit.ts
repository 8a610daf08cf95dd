// Tells the loss of records that we need from the arrival of ones that we do not. An unknown record proves nothing, so
// this looks for what is absent: usage from work that was done, and one end of a turn whose other end was read.
import type { Channel } from '../agents/kit/agent.ts';
import { pushBounded } from '../agents/kit/decoding.ts';
import { asObject, type JsonObject } from '../agents/kit/json.ts';
import type { AlertsConfig } from '../config/alerts.ts';
import type { DecodedEvent } from '../events/event.ts';

/** `format` is any record at all, where a stream is read as one agent's and is another's. */
export const NEEDS = ['usage', 'turns', 'format'] as const;
export type Need = (typeof NEEDS)[number];

/** How many records of each kind there should have been, and how many of those were not read. */
export type Needed = Partial<Record<Need, { expected: number; missed: number }>>;

type Ending = Extract<DecodedEvent, { type: 'turn_ended' | 'turn_may_be_over' }>;

/** One session's work since its turn began, or since its last one ended. */
interface Turn {
  session: string;
  isOpen?: boolean;
  hasUsage?: boolean;
  /** Model responses that its tools imply. Absent is one. */
  responses?: number;
  isInTool?: boolean;
  /** The last turn failed, or only seemed to end, so it may carry on with no new start. */
  mayResume?: boolean;
}

/** Saved in checkpoints, for each stream. */
export interface AuditState {
  turns?: Turn[];
  hasForeign?: boolean;
  /** An unknown record has come since the last end of a turn. */
  hasUnknown?: boolean;
  /** The tokens in the latest unknown record that had any. */
  unreadTokens?: number;
  /** Usage was read after such a record, so those only repeat it. */
  hasEchoes?: boolean;
}

const MAX_TURNS = 256;
const MAX_DEPTH = 5;
const MAX_ITEMS = 16;
const INPUT = /input|prompt|(?:^|_)in(?:_|$)/i;
const OUTPUT = /output|completion|(?:^|_)out(?:_|$)/i;
const OTHER_UNIT = /byte|char|line|len|size|max|limit|rate|cost|price|count$|_ms$/i;

const isCall = ({ type }: DecodedEvent): boolean => type === 'model_call';

export function addNeeded(needed: Needed, need: Need, expected: number, missed: number): void {
  needed[need] ??= { expected: 0, missed: 0 };
  needed[need].expected += expected;
  needed[need].missed += missed;
}

export interface Reading {
  lines: number;
  badLines: number;
  unknownRecords: number;
  needed?: Needed;
}

export const noReading = (): Reading => ({ lines: 0, badLines: 0, unknownRecords: 0 });

/** Changes `sum` in place, and returns it. */
export function addReading<Sum extends Reading>(sum: Sum, more: Reading): Sum {
  sum.lines += more.lines;
  sum.badLines += more.badLines;
  sum.unknownRecords += more.unknownRecords;
  sum.needed ??= {};
  for (const need of NEEDS) {
    const counts = more.needed?.[need];
    if (counts) addNeeded(sum.needed, need, counts.expected, counts.missed);
  }
  return sum;
}

/** What `AgentExporterBlind` would hold against these counts. Its rule is the same test in PromQL. */
export function lossesIn(
  { lines, badLines, unknownRecords, needed }: Reading,
  limits: AlertsConfig['blind'],
): (Need | 'lines')[] {
  const isLost = (lost: number, of: number, least: number): boolean =>
    lost >= least && lost / of >= limits.skipped_ratio;
  const lost = NEEDS.filter(
    (need) => needed?.[need] && isLost(needed[need].missed, needed[need].expected, limits.missed_records),
  );
  return isLost(badLines, lines - unknownRecords, limits.skipped_lines) ? ['lines', ...lost] : lost;
}

/** The sum of the first pair of input and output counts in a value, by the names that all providers give them. */
function tokensIn(value: unknown, depth = 0): number | undefined {
  if (typeof value !== 'object' || value === null || depth > MAX_DEPTH) return undefined;
  const members = Object.entries(asObject(value) ?? (value as unknown[]).slice(0, MAX_ITEMS));
  const count = (name: RegExp): number | undefined =>
    members.find(
      ([key, each]) => Number.isInteger(each) && name.test(key) && !OTHER_UNIT.test(key.replace(/tokens?_?count/i, '')),
    )?.[1] as number | undefined;
  const [input, output] = [count(INPUT), count(OUTPUT)];
  if (input !== undefined && output !== undefined) return input + output;
  for (const [, member] of members) {
    const tokens = tokensIn(member, depth + 1);
    if (tokens !== undefined) return tokens;
  }
  return undefined;
}

/** Judges one stream's records, one at a time. */
export class Audit {
  /** `state` is changed in place, and so is what `needed` gives. */
  constructor(
    readonly state: AuditState,
    private readonly needed: () => Needed,
  ) {}

  /** For another agent's record. */
  foreign(): void {
    this.state.hasForeign = true;
    this.count('format', 1, true);
  }

  /** For a record of a type that the channel has never heard of, or that no channel recognises. */
  unknown(record: JsonObject, isTurnEdge: boolean): void {
    const { state } = this;
    state.hasUnknown = true;
    if (state.turns?.some(({ isOpen, hasUsage, mayResume }) => isOpen || hasUsage || mayResume) && isTurnEdge)
      this.count('turns', 1, true);
    const tokens = state.hasEchoes ? undefined : tokensIn(record);
    if (!tokens || tokens === state.unreadTokens) return;
    state.unreadTokens = tokens;
    this.count('usage', 1, true);
  }

  /** For a record that was read, which gave `events` from the index `from` on. */
  known(record: unknown, channel: Channel, events: readonly DecodedEvent[], from: number): void {
    const hasTurns = !channel.mayLack?.includes('turns');
    for (let i = from; i < events.length; i++) {
      const event = events[i] as DecodedEvent;
      if (event.type === 'model_call') this.call(event, record, channel);
      if (!hasTurns) continue;
      // The record that ends a turn may be the one that holds its usage.
      const hasUsage = event.type === 'model_call' || (event.type === 'turn_ended' && events.slice(i).some(isCall));
      if (hasUsage) this.turnOf(event.session).hasUsage = true;
      if (event.subagent === undefined) this.follow(event, record, channel);
    }
  }

  private call(call: Extract<DecodedEvent, { type: 'model_call' }>, record: unknown, channel: Channel): void {
    const { state } = this;
    if (call.input || call.output || call.cache_read || call.cache_write) {
      if (state.unreadTokens !== undefined) state.hasEchoes = true;
      this.count('usage', 1, false);
    } else if (!channel.defersUsage?.(asObject(record) ?? {})) {
      // Counts that are there and are zero come from a provider that reports none.
      const tokens = tokensIn(record);
      if (tokens === undefined ? !channel.mayLack?.includes('usage') : tokens > 0) this.count('usage', 1, true);
    }
  }

  private follow(event: DecodedEvent, record: unknown, channel: Channel): void {
    const { state } = this;
    switch (event.type) {
      case 'turn_started': {
        const turn = this.turnOf(event.session);
        if (turn.isOpen && turn.hasUsage && state.hasUnknown) this.count('turns', 1, true);
        Object.assign(turn, { isOpen: true, hasUsage: undefined, responses: undefined, isInTool: undefined });
        break;
      }
      case 'tool_started': {
        const turn = this.turnOf(event.session);
        if (!turn.isInTool) turn.responses = (turn.responses ?? 1) + 1;
        turn.isInTool = true;
        break;
      }
      case 'tool_ended':
        this.turnOf(event.session).isInTool = undefined;
        break;
      case 'turn_ended':
      case 'turn_may_be_over':
        this.end(event, record, channel);
        break;
      case 'session_ended':
      case 'session_withdrawn':
        this.forget(event.session);
    }
  }

  private end(ending: Ending, record: unknown, channel: Channel): void {
    const { type, session, outcome } = ending;
    const isLocal = ending.type === 'turn_ended' && ending.local;
    const { state } = this;
    const { isOpen, hasUsage, responses, mayResume } = this.turnOf(session);
    const hasStarted = isOpen || mayResume;
    if (!hasStarted && hasUsage) this.count('turns', 1, state.hasUnknown === true);
    else if (hasStarted && type === 'turn_ended') this.count('turns', 1, false);
    const owesUsage = isOpen && outcome === 'completed' && !hasUsage && !channel.mayLack?.includes('usage');
    if (owesUsage && !isLocal && tokensIn(record) !== 0) this.count('usage', responses ?? 1, true);
    state.hasUnknown = undefined;
    this.forget(session);
    if (hasStarted && (outcome === 'failed' || type === 'turn_may_be_over')) this.turnOf(session).mayResume = true;
  }

  private turnOf(session: string): Turn {
    this.state.turns ??= [];
    const { turns } = this.state;
    for (const turn of turns) if (turn.session === session) return turn;
    const turn = { session };
    pushBounded(turns, turn, MAX_TURNS);
    return turn;
  }

  private forget(session: string): void {
    const turns = this.state.turns?.filter((turn) => turn.session !== session);
    this.state.turns = turns?.length ? turns : undefined;
  }

  private count(need: Need, amount: number, isMissed: boolean): void {
    addNeeded(this.needed(), need, amount, isMissed ? amount : 0);
  }
}
