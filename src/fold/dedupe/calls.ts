// How much of a model call is new. Reports that share an id are one call, at the highest amounts reported.
// Channels that share no id each keep a sum for the thread, and only what passes the highest sum is new.
import type { EventOf } from '../../events/event.ts';
import { type Hash, hash64, memoize } from '../../events/hash.ts';
import { type Amounts, amountsOf, isZero, least, NO_AMOUNTS, promptOf, sum, TOKEN_TYPES } from './amounts.ts';
import { addToRequest, rowsOfCall } from './call-rows.ts';
import { matchCallCost, mergeAccounts } from './costs.ts';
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
  /** The same for its reports that are not delayed. */
  session: number;
  price: Pricer;
  mayWait: boolean;
}

export interface MatchedCall {
  /** The call, with the token counts that only its earlier reports gave. */
  whole: Call;
  /** What no earlier report, on any channel, has counted. */
  added: Amounts;
  /** How many calls are newly unpriced, if this report has no price. */
  callsToPrice: number;
  addsUsage: boolean;
  isPriced: boolean;
  /** It has no cost yet, because the agent's own figure is to follow. */
  awaitsCost: boolean;
  /** This session reported it before, and no amount has grown. */
  isRepeat: boolean;
  /** This session reported it before, and its prompt has not grown. */
  repeatsPrompt: boolean;
}

const threadOf = memoize((scope: Hash) => memoize((owner: number) => hash64(`thread\n${owner}`, scope)));
/** Marks a call whose tokens were counted ahead of its cost. */
const awaitedKey = (row: number): Hash => hash64(`awaited\n${row}`);

/** Compares a call with all earlier reports, and adds it to them. */
export function matchCall(ids: IdIndex, call: Call, reporter: Reporter): MatchedCall {
  const { agent, scope, owner, price } = reporter;
  const { row, request } = rowsOfCall(ids, call, scope, owner);
  const earlier = row === undefined ? undefined : ids.read(row);
  const whole = earlier ? withEarlierCounts(call, earlier) : call;
  // A counter cannot fall, so the order of channels would show in the cost unless all priced a call alike.
  // Transcripts give no cost, so a delayed report's own figure is used only where the price table has none.
  const tableCost = call.delayed && !call.sole_report ? price({ ...whole, cost_usd: undefined }) : undefined;
  const awaitsCost = reporter.mayWait && call.cost_follows === true;
  const cost = awaitsCost ? undefined : (tableCost ?? price(whole));
  const amounts = amountsOf(whole, cost);

  let growth = amounts;
  if (row !== undefined && earlier) {
    const isYetToBePriced = earlier.cost === 0 && !isZero(earlier) && ids.get(awaitedKey(row)) !== undefined;
    // The price table prices a call once. Only more usage, or the agent's own figure, can add to that.
    const mayCostMore = isYetToBePriced || hasMoreUsage(amounts, earlier) || (call.cost_usd && tableCost === undefined);
    // A response's last row may be the first to give its tier, region or searches.
    const hasTerms = call.tier ?? call.region ?? call.web_searches;
    growth = ids.raise(row, mayCostMore || hasTerms ? amounts : { ...amounts, cost: 0 });
  }
  if (awaitsCost && row !== undefined && ids.get(awaitedKey(row)) === undefined) ids.add(awaitedKey(row), 0);
  const firstOwner = row === undefined ? owner : ids.owner(row);
  const isOwn = row !== undefined && firstOwner === owner;

  const uncounted = request ? addToRequest(ids, request, growth) : growth;
  let added = uncounted;
  if (call.channel !== undefined) {
    // A call that a fork copied stays in the thread of the session that first reported it.
    const threadOwner = call.thread === undefined ? firstOwner : hash64(`${agent}\n${call.thread}`)[0];
    const thread = threadOf(scope)(threadOwner);
    // An auxiliary call may be reported under two threads. It is counted once, but belongs in the sums of both.
    const isShared = call.role === 'auxiliary' && call.id !== undefined;
    const inThread = isShared ? ids.raise(ids.rowOf(hash64(`call\n${call.id}`, thread), 0), amounts) : uncounted;
    const addToSum = call.whole_prompt ? addToChannelByWholePrompt : addToChannel;
    const shift = call.input_as_output ? shiftToOutput(whole, inThread, price) : undefined;
    const rise = addToSum(ids, thread, call.channel, shift ? sum(inThread, shift) : inThread);
    added = least(uncounted, shift ? shiftBack(rise, shift) : rise);
  }
  if (firstOwner !== owner) mergeAccounts(ids, reporter.session, firstOwner);
  if (added.cost > 0) {
    const uncovered = matchCallCost(ids, reporter.session, call, added.cost);
    if (uncovered < added.cost) added = { ...added, cost: uncovered };
  }
  return {
    whole,
    added,
    callsToPrice: callsToPrice(ids, whole, row, earlier ? tokensOf(earlier) : 0, added),
    addsUsage: !isZero(added),
    isPriced: cost !== undefined,
    awaitsCost,
    isRepeat: isOwn && isZero(growth),
    repeatsPrompt: isOwn && promptOf(growth) === 0,
  };
}

/**
 * A row of zeros is a placeholder, whose counts may follow. It costs nothing at any price, so the call needs one only
 * when they do. A total over an unknown number of calls stands for at least one.
 */
function callsToPrice(ids: IdIndex, call: Call, row: number | undefined, before: number, added: Amounts): number {
  if (call.calls === 0) return Math.min(1, tokensOf(added));
  const hasCounts = (call.input ?? call.cache_read ?? call.cache_write ?? call.output) !== undefined;
  if (call.calls === undefined && hasCounts && tokensOf(call) === 0) {
    if (row !== undefined && added.calls > 0) ids.add(hash64(`placeholder\n${row}`), 0);
    return 0;
  }
  const mayFill = added.calls === 0 && before === 0 && tokensOf(call) > 0;
  return mayFill && ids.get(hash64(`placeholder\n${row}`)) !== undefined ? 1 : added.calls;
}

export function isKnownCall(ids: IdIndex, { id }: Call, scope: Hash): boolean {
  return id !== undefined && ids.get(hash64(id, scope)) !== undefined;
}

const tokensOf = (amounts: Partial<Amounts>): number => promptOf(amounts) + (amounts.output ?? 0);

/** A later report may leave out counts that an earlier one gave, but price and context need the whole call. */
function withEarlierCounts(call: Call, earlier: Amounts): Call {
  if (tokensOf(earlier) === 0) return call;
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

/** What to add to a call's new amounts, so that they read as the channel that takes some input for output has them. */
function shiftToOutput(call: Call, { input }: Amounts, price: Pricer): Amounts | undefined {
  const tokens = Math.min(call.input_as_output ?? 0, input);
  if (tokens === 0) return undefined;
  const shifted = { ...call, input: (call.input ?? 0) - tokens, output: (call.output ?? 0) + tokens };
  const cost = (price({ ...shifted, last_prompt: call.last_prompt ?? promptOf(call) }) ?? 0) - (price(call) ?? 0);
  return { ...NO_AMOUNTS, input: -tokens, output: tokens, cost: Math.max(0, cost) };
}

/** Those of the shifted tokens that are new count as input after all, at the price of input. */
function shiftBack(rise: Amounts, shift: Amounts): Amounts {
  const tokens = Math.min(rise.output, shift.output);
  const cost = Math.max(0, rise.cost - (shift.cost * tokens) / shift.output);
  return { ...rise, input: rise.input + tokens, output: rise.output - tokens, cost };
}
