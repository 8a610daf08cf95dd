import type { EventOf } from '../events/event.ts';
import { type Hash, hash64 } from '../events/hash.ts';
import { CALLS, COST, hasAny, INPUT, newAmounts, OUTPUT, setAmounts, TOKEN_TYPES } from './amounts.ts';
import { keepBeyondOtherChannels } from './channels.ts';
import type { IdIndex } from './dedupe/id-index.ts';
import { setModel } from './lifecycle.ts';
import { later, type Session, sessionKey } from './session.ts';
import type { FleetState, Step } from './state.ts';

const MAX_REMEMBERED_WINDOWS = 1000;

type Call = EventOf<'model_call'>;

function promptOf(call: Call): number {
  return (call.input ?? 0) + (call.cache_read ?? 0) + (call.cache_write ?? 0);
}

function costOf(state: FleetState, call: Call, model: string | undefined): number | undefined {
  const { input = 0, cache_read = 0, cache_write = 0, cache_write_1h = 0, output = 0 } = call;
  const prompt = promptOf(call);
  const hasTokens = prompt + output > 0;
  // Agents write a cost of zero for models that they have no price for.
  if (call.cost_usd || (call.cost_usd === 0 && !hasTokens)) return call.cost_usd;
  if (model === undefined || !hasTokens) return undefined;
  const usage = { input, cache_read, cache_write, cache_write_1h: Math.min(cache_write_1h, cache_write), output };
  return state.settings.models.cost(model, usage, call.calls === 0 ? 0 : prompt / (call.calls ?? 1));
}

/** The row that the call's id or alias leads to. Afterwards both lead to one. */
function rowOfCall(ids: IdIndex, { id, alias }: Call, scope: Hash, owner: number): number | undefined {
  const name = id ?? alias;
  if (name === undefined) return undefined;
  const hash = hash64(name, scope);
  if (alias === undefined || alias === name) return ids.rowOf(hash, owner);
  const aliasHash = hash64(alias, scope);
  const byName = ids.get(hash);
  const byAlias = ids.get(aliasHash);
  const row = byName ?? byAlias ?? ids.addRow(owner);
  if (byName === undefined) ids.add(hash, row);
  if (byAlias === undefined) ids.add(aliasHash, row);
  return row;
}

/** What was reported of the call in hand before, and what it now adds to the totals. */
const earlier = newAmounts();
const growth = newAmounts();

/** A later row may leave out counts that an earlier one gave, but price and context need the whole call. */
function withEarlierCounts(call: Call): Call {
  let whole = call;
  for (const [i, type] of TOKEN_TYPES.entries()) {
    const count = earlier[INPUT + i] as number;
    if (count > (call[type] ?? 0)) whole = { ...whole, [type]: count };
  }
  return whole;
}

function hasGrown(): boolean {
  for (let column = CALLS; column < COST; column++) {
    if ((growth[column] as number) > (earlier[column] as number)) return true;
  }
  return false;
}

/** Folds a call. Returns false for a repeat that tells this session nothing new. */
export function foldCall(step: Step, reported: Call, scope: Hash, owner: number): boolean {
  const { state, session } = step;
  const { ids } = state;
  const { delayed, subagent } = reported;
  if (reported.unjoined) session.hasUnjoinedCalls = true;
  if (delayed && session.hasUnjoinedCalls && reported.role !== 'auxiliary') return false;
  const row = rowOfCall(ids, reported, scope, owner);
  if (row !== undefined) ids.read(row, earlier);
  const call = row !== undefined && hasAny(earlier, INPUT, COST) ? withEarlierCounts(reported) : reported;
  const role = call.role ?? (subagent === undefined ? 'main' : 'subagent');
  const model = call.model ?? (role === 'main' ? session.model : undefined);
  // A counter cannot fall, so a delayed report is priced as the files' is. Else the cost would depend on the order.
  const listed = delayed ? costOf(state, { ...call, cost_usd: undefined }, model) : undefined;
  const cost = listed ?? costOf(state, call, model);
  setAmounts(growth, call, cost);
  let movesContext = true;
  let firstOwner = owner;

  if (row !== undefined) {
    // The table prices a call once. Only more tokens, or the agent's own figure, can add to that.
    if (!hasGrown() && (!call.cost_usd || listed !== undefined)) growth[COST] = 0;
    ids.raise(row, growth);
    firstOwner = ids.owner(row);
    if (firstOwner === owner) movesContext = hasAny(growth, INPUT, OUTPUT);
  }
  const isRepeat = row !== undefined && firstOwner === owner && !hasAny(growth);
  if (call.channel !== undefined) {
    // A call that a fork copied stays in the thread of the session that first reported it.
    const thread = call.thread === undefined ? firstOwner : hash64(sessionKey(session.agent, call.thread))[0];
    keepBeyondOtherChannels(ids, growth, { call, channel: call.channel, cost, scope, thread });
  }
  if (isRepeat) return false;
  const isNew = hasAny(growth);
  if (isNew) count(step, call, model, role, cost !== undefined);
  if (delayed && (session.fullyReported || !isNew)) return isNew;

  session.progressAt = later(call.time, session.progressAt);
  if (role === 'main' && subagent === undefined && isLatestReading(session, call)) {
    const prompt = promptOf(call);
    if (prompt > 0 || !session.model) setModel(session, model);
    if (movesContext && call.calls === undefined && prompt > 0) setContext(step, call, prompt);
  }
  return true;
}

function count(
  { state, session, tally }: Step,
  call: Call,
  name: string | undefined,
  role: string,
  isPriced: boolean,
): void {
  const calls = growth[CALLS] as number;
  const { agent } = session;
  const project = state.totals.label('project', session.project);
  const model = state.totals.label('model', name);
  tally.add('model_calls_total', [agent, project, model, role], calls);
  // A source that reports no tokens at all leaves them unknown, not zero.
  if ((call.input ?? call.cache_read ?? call.cache_write ?? call.output) !== undefined) {
    for (let i = 0; i < TOKEN_TYPES.length; i++) {
      tally.add('model_tokens_total', [agent, project, model, role, TOKEN_TYPES[i] as string], growth[INPUT + i]);
    }
  }
  if (isPriced) {
    tally.add('model_cost_usd_total', [agent, project, model], growth[COST]);
    session.costUsd = (session.costUsd ?? 0) + (growth[COST] as number);
  } else if (calls > 0) {
    tally.add('model_unpriced_calls_total', [agent, project, model], calls);
  }
  if (calls > 0 && call.calls === undefined && call.duration_seconds !== undefined) {
    tally.observe('model_call_duration_seconds', [agent], call.duration_seconds);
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
