// How much of a model call is new. Reports that share an id are one call, at the highest amounts reported.
// Channels that share no id each keep a sum for the thread, and only what passes the highest sum is new.
import type { EventOf } from '../../events/event.ts';
import { type Hash, hash64, memoize } from '../../events/hash.ts';
import { type Amounts, amountsOf, isZero, least, promptOf, sum, TOKEN_TYPES } from './amounts.ts';
import type { IdIndex } from './id-index.ts';

type Call = EventOf<'model_call'>;

/** The cost of a call in US dollars, or undefined when it has no price. */
export type Pricer = (call: Call) => number | undefined;

interface Reporter {
  agent: string;
  /** The seed of the hashes of this agent's calls. */
  scope: Hash;
  /** The hash of the session that reports. */
  owner: number;
  price: Pricer;
}

export interface MatchedCall {
  /** The call, with the token counts that only its earlier reports gave. */
  whole: Call;
  /** What no earlier report, on any channel, has counted. */
  added: Amounts;
  addsUsage: boolean;
  isPriced: boolean;
  /** This session reported it before, and no amount has grown. */
  isRepeat: boolean;
  /** This session reported it before, and its prompt has not grown. */
  repeatsPrompt: boolean;
}

const threadOf = memoize((scope: Hash) => memoize((owner: number) => hash64(`thread\n${owner}`, scope)));

/** Compares a call with all earlier reports, and adds it to them. */
export function matchCall(ids: IdIndex, call: Call, { agent, scope, owner, price }: Reporter): MatchedCall {
  const row = rowOfCall(ids, call, scope, owner);
  const earlier = row === undefined ? undefined : ids.read(row);
  const whole = earlier ? withEarlierCounts(call, earlier) : call;
  // A counter cannot fall, so the order of channels would show in the cost unless all priced a call alike.
  // Transcripts give no cost, so a delayed report's own figure is used only where the price table has none.
  const tableCost = call.delayed ? price({ ...whole, cost_usd: undefined }) : undefined;
  const cost = tableCost ?? price(whole);
  const amounts = amountsOf(whole, cost);

  let growth = amounts;
  if (row !== undefined && earlier) {
    // The price table prices a call once. Only more usage, or the agent's own figure, can add to that.
    const mayCostMore = hasMoreUsage(amounts, earlier) || (call.cost_usd && tableCost === undefined);
    growth = ids.raise(row, mayCostMore ? amounts : { ...amounts, cost: 0 });
  }
  const firstOwner = row === undefined ? owner : ids.owner(row);
  const isOwn = row !== undefined && firstOwner === owner;

  let added = growth;
  if (call.channel !== undefined) {
    // A call that a fork copied stays in the thread of the session that first reported it.
    const threadOwner = call.thread === undefined ? firstOwner : hash64(`${agent}\n${call.thread}`)[0];
    const thread = threadOf(scope)(threadOwner);
    // An auxiliary call may be reported under two threads. It is counted once, but belongs in the sums of both.
    const isShared = call.role === 'auxiliary' && call.id !== undefined;
    const inThread = isShared ? ids.raise(ids.rowOf(hash64(`call\n${call.id}`, thread), 0), amounts) : growth;
    const addToSum = call.whole_prompt ? addToChannelByWholePrompt : addToChannel;
    added = least(growth, addToSum(ids, thread, call.channel, inThread));
  }
  return {
    whole,
    added,
    addsUsage: !isZero(added),
    isPriced: cost !== undefined,
    isRepeat: isOwn && isZero(growth),
    repeatsPrompt: isOwn && promptOf(growth) === 0,
  };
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

/** A later report may leave out counts that an earlier one gave, but price and context need the whole call. */
function withEarlierCounts(call: Call, earlier: Amounts): Call {
  if (promptOf(earlier) + earlier.output === 0) return call;
  let whole = call;
  for (const type of TOKEN_TYPES) if (earlier[type] > (call[type] ?? 0)) whole = { ...whole, [type]: earlier[type] };
  return whole;
}

function hasMoreUsage(amounts: Amounts, earlier: Amounts): boolean {
  return amounts.calls > earlier.calls || TOKEN_TYPES.some((type) => amounts[type] > earlier[type]);
}

/** Adds to the channel's sum for the thread. Returns how far that raised the highest sum of any channel. */
function addToChannel(ids: IdIndex, thread: Hash, channel: string, amounts: Amounts): Amounts {
  const row = ids.rowOf(hash64(channel, thread), 0);
  const total = sum(ids.read(row), amounts);
  ids.raise(row, total);
  return ids.raise(ids.rowOf(thread, 0), total);
}

/** Compares the prompt as one amount, and shares what is new among this report's own three types, in order. */
function addToChannelByWholePrompt(ids: IdIndex, thread: Hash, channel: string, amounts: Amounts): Amounts {
  const asInput = { ...amounts, input: promptOf(amounts), cache_read: 0, cache_write: 0 };
  const rise = addToChannel(ids, thread, channel, asInput);
  const input = Math.min(amounts.input, rise.input);
  const cache_read = Math.min(amounts.cache_read, rise.input - input);
  return { ...rise, input, cache_read, cache_write: Math.min(amounts.cache_write, rise.input - input - cache_read) };
}
