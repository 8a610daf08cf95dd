import type { EventOf } from '../events/event.ts';
import { type Hash, hash64 } from './hash.ts';
import type { IdIndex } from './id-index.ts';
import { setModel } from './lifecycle.ts';
import { later, type Session, sessionKey } from './session.ts';
import type { FleetState, Step } from './state.ts';

const TOKEN_TYPES = ['input', 'cache_read', 'cache_write', 'output'] as const;
/** The columns of a call's amounts: calls, the four token types, cost. */
const CALLS = 0;
const COST = 5;
const MAX_REMEMBERED_WINDOWS = 1000;

type Call = EventOf<'model_call'>;

function promptOf(call: Call): number {
  return (call.input ?? 0) + (call.cache_read ?? 0) + (call.cache_write ?? 0);
}

function costOf(state: FleetState, call: Call, model: string | undefined): number | undefined {
  const { input = 0, cache_read = 0, cache_write = 0, cache_write_1h = 0, output = 0 } = call;
  const hasTokens = promptOf(call) + output > 0;
  // Agents write a cost of zero for models that they have no price for.
  if (call.cost_usd || (call.cost_usd === 0 && !hasTokens)) return call.cost_usd;
  if (model === undefined || !hasTokens) return undefined;
  const usage = { input, cache_read, cache_write, cache_write_1h: Math.min(cache_write_1h, cache_write), output };
  return state.settings.models.cost(model, usage, call.calls === 0 ? 0 : promptOf(call) / (call.calls ?? 1));
}

/** The row that any of these hashes leads to. Afterwards all of them lead to one. */
function rowFor(ids: IdIndex, hashes: readonly Hash[], owner: number): number {
  const known = hashes.map((hash) => ids.get(hash));
  const row = known.find((found) => found !== undefined) ?? ids.addRow(owner);
  for (const [i, hash] of hashes.entries()) if (known[i] === undefined) ids.add(hash, row);
  return row;
}

/** Where no id joins channels, each keeps its own sum for the thread, and only what passes the highest sum is new. */
function beyondOtherChannels(ids: IdIndex, thread: Hash, channel: string, growth: number[]): number[] {
  const own = rowFor(ids, [hash64(channel, thread)], 0);
  const sums = growth.map((amount, column) => ids.amount(own, column) + amount);
  ids.raise(own, sums);
  return ids.raise(rowFor(ids, [thread], 0), sums);
}

/** Compares the prompt as one amount, and shares what is new among this report's own three types. */
function beyondByWholePrompt(ids: IdIndex, thread: Hash, channel: string, growth: number[]): number[] {
  const prompt = growth.slice(1, 4);
  const whole = prompt.reduce((sum, amount) => sum + amount);
  const beyond = beyondOtherChannels(ids, thread, channel, growth.toSpliced(1, 3, whole, 0, 0));
  let left = beyond[1] ?? 0;
  for (const [i, amount] of prompt.entries()) {
    beyond[1 + i] = Math.min(amount, left);
    left = Math.max(0, left - amount);
  }
  return beyond;
}

/** A later row may leave out counts that an earlier one gave, but price and context need the whole call. */
function withEarlierCounts(ids: IdIndex, row: number, call: Call): Call {
  let whole = call;
  for (const [i, type] of TOKEN_TYPES.entries()) {
    const earlier = ids.amount(row, 1 + i);
    if (earlier > (call[type] ?? 0)) whole = { ...whole, [type]: earlier };
  }
  return whole;
}

function rowOfCall(ids: IdIndex, { id, alias }: Call, scope: Hash, owner: number): number | undefined {
  const names = (id === alias ? [id] : [id, alias]).filter((name) => name !== undefined);
  const hashes = names.map((name) => hash64(name, scope));
  return hashes.length === 0 ? undefined : rowFor(ids, hashes, owner);
}

/** Folds a call. Returns false for a repeat that tells this session nothing new. */
export function foldCall(step: Step, reported: Call, scope: Hash, owner: number): boolean {
  const { state, session } = step;
  if (reported.unjoined) session.hasUnjoinedCalls = true;
  if (reported.delayed && session.hasUnjoinedCalls && reported.role !== 'auxiliary') return false;
  const row = rowOfCall(state.ids, reported, scope, owner);
  const call = row === undefined ? reported : withEarlierCounts(state.ids, row, reported);
  const role = call.role ?? (call.subagent === undefined ? 'main' : 'subagent');
  const model = call.model ?? (role === 'main' ? session.model : undefined);
  // A counter cannot fall, so a delayed report is priced as the files' is. Else the cost would depend on the order.
  const listed = call.delayed ? costOf(state, { ...call, cost_usd: undefined }, model) : undefined;
  const cost = listed ?? costOf(state, call, model);
  let growth = [call.calls ?? 1, ...TOKEN_TYPES.map((type) => call[type] ?? 0), cost ?? 0];
  const amounts = [...growth];
  let movesContext = true;
  let firstOwner = owner;

  if (row !== undefined) {
    // The table prices a call once. Only more tokens, or the agent's own figure, can add to that.
    const hasGrown = growth.some((amount, column) => column < COST && amount > state.ids.amount(row, column));
    if (!hasGrown && (!call.cost_usd || listed !== undefined)) growth[COST] = 0;
    growth = state.ids.raise(row, growth);
    firstOwner = state.ids.owner(row);
    if (firstOwner === owner) movesContext = growth.slice(1, 4).some(Boolean);
  }
  const isRepeat = row !== undefined && firstOwner === owner && !growth.some(Boolean);
  if (call.channel !== undefined) {
    // A call that a fork copied stays in the thread of the session that first reported it.
    const thread = call.thread === undefined ? firstOwner : hash64(sessionKey(session.agent, call.thread))[0];
    const sums = hash64(`thread\n${thread}`, scope);
    // An auxiliary call may be reported under two threads. It is counted once, but belongs in the sums of both.
    const name = role === 'auxiliary' ? call.id : undefined;
    const added =
      name === undefined ? growth : state.ids.raise(rowFor(state.ids, [hash64(`call\n${name}`, sums)], 0), amounts);
    const compare = call.whole_prompt ? beyondByWholePrompt : beyondOtherChannels;
    const beyond = compare(state.ids, sums, call.channel, added);
    growth = growth.map((amount, column) => Math.min(amount, beyond[column] ?? 0));
  }
  if (isRepeat) return false;
  const isNew = growth.some(Boolean);
  if (isNew) count(step, call, { model, role, isPriced: cost !== undefined }, growth);
  if (call.delayed && (session.fullyReported || !isNew)) return isNew;

  session.progressAt = later(call.time, session.progressAt);
  if (role === 'main' && call.subagent === undefined && isLatestReading(session, call)) {
    if (promptOf(call) > 0 || !session.model) setModel(session, model);
    if (movesContext && call.calls === undefined && promptOf(call) > 0) setContext(step, call, promptOf(call));
  }
  return true;
}

function count(
  { state, session, tally }: Step,
  call: Call,
  { model, role, isPriced }: { model?: string; role: string; isPriced: boolean },
  growth: number[],
): void {
  const calls = growth[CALLS] ?? 0;
  const labels = [session.agent, state.totals.label('project', session.project), state.totals.label('model', model)];
  tally.add('model_calls_total', [...labels, role], calls);
  for (const [i, type] of TOKEN_TYPES.entries()) {
    // A source that reports no tokens at all leaves them unknown, not zero.
    if (TOKEN_TYPES.some((reported) => call[reported] !== undefined)) {
      tally.add('model_tokens_total', [...labels, role, type], growth[1 + i]);
    }
  }
  if (isPriced) {
    tally.add('model_cost_usd_total', labels, growth[COST]);
    session.costUsd = (session.costUsd ?? 0) + (growth[COST] ?? 0);
  } else if (calls > 0) {
    tally.add('model_unpriced_calls_total', labels, calls);
  }
  if (calls > 0 && call.calls === undefined && call.duration_seconds !== undefined) {
    tally.observe('model_call_duration_seconds', [session.agent], call.duration_seconds);
  }
}

type Reading = Pick<Call, 'time' | 'delayed'>;

/** A delayed reading only stands in until there is another kind, whatever their times. */
function isLatestReading({ context }: Session, { time, delayed }: Reading): boolean {
  if (context === undefined) return true;
  return Boolean(delayed) === Boolean(context.delayed) ? time >= context.at : !delayed;
}

function setContext({ state, session }: Step, { time, delayed }: Reading, used: number | undefined): void {
  session.context = { used, at: time, delayed };
  if (used === undefined) return;
  session.peakPrompt = Math.max(used, session.peakPrompt ?? 0);
  if (session.window === undefined || session.model === undefined) return;
  const key = sessionKey(session.agent, session.model);
  if (state.windows.get(key) !== session.window) state.windows.setNewest(key, session.window, MAX_REMEMBERED_WINDOWS);
}

export function foldContext(step: Step, event: EventOf<'context' | 'compaction'>): void {
  const { session, tally } = step;
  if (event.type === 'compaction') tally.add('agent_compactions_total', [session.agent]);
  if (event.subagent !== undefined) return;
  if (event.window !== undefined) session.window = event.window || undefined;
  if (!isLatestReading(session, event)) return;
  if (event.used || event.type === 'compaction') setContext(step, event, event.used || undefined);
}

/** From the config, else the agent, else the table, else another session on the model, unless a prompt disproves it. */
export function contextWindow(state: FleetState, session: Session): number | undefined {
  const { models } = state.settings;
  const { model } = session;
  if (model === undefined) return session.window;
  const stated = models.configuredWindow(model) ?? session.window;
  if (stated !== undefined) return stated;
  const assumed = models.knownWindow(model) ?? state.windows.get(sessionKey(session.agent, model));
  return assumed !== undefined && (session.peakPrompt ?? 0) <= assumed ? assumed : undefined;
}
