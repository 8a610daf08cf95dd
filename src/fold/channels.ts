// Where no id joins channels, each keeps its own sum for the thread, and only what passes the highest sum is new.
import type { EventOf } from '../events/event.ts';
import { type Hash, hash64, remembering } from '../events/hash.ts';
import { type Amounts, CACHE_READ, CACHE_WRITE, INPUT, newAmounts, setAmounts } from './amounts.ts';
import { AMOUNTS, type IdIndex } from './dedupe/id-index.ts';

export interface Report {
  call: EventOf<'model_call'>;
  channel: string;
  cost: number | undefined;
  scope: Hash;
  thread: number;
}

const hashesOf = remembering((scope: Hash) =>
  remembering((thread: number) => {
    const highest = hash64(`thread\n${thread}`, scope);
    return { highest, ofChannel: remembering((channel: string) => hash64(channel, highest)) };
  }),
);

const beyond = newAmounts();
const sums = newAmounts();

/** Adds `beyond` to the channel's sum, and leaves in it how far that raised the highest sum. */
function compare(ids: IdIndex, channel: Hash, highest: Hash): void {
  const own = ids.rowOf(channel, 0);
  ids.read(own, sums);
  for (let column = 0; column < AMOUNTS; column++) {
    sums[column] = (sums[column] as number) + (beyond[column] as number);
    beyond[column] = sums[column] as number;
  }
  ids.raise(own, sums);
  ids.raise(ids.rowOf(highest, 0), beyond);
}

/** Compares the prompt as one amount, and shares what is new among this report's own three types. */
function compareByWholePrompt(ids: IdIndex, channel: Hash, highest: Hash): void {
  const prompt = beyond.slice(INPUT, CACHE_WRITE + 1);
  beyond[INPUT] = prompt.reduce((sum, amount) => sum + amount);
  beyond.fill(0, CACHE_READ, CACHE_WRITE + 1);
  compare(ids, channel, highest);
  let left = beyond[INPUT];
  for (const [i, amount] of prompt.entries()) {
    beyond[INPUT + i] = Math.min(amount, left);
    left = Math.max(0, left - amount);
  }
}

/** Lowers `growth` to what no other channel has reported. */
export function keepBeyondOtherChannels(ids: IdIndex, growth: Amounts, report: Report): void {
  const { call } = report;
  const { highest, ofChannel } = hashesOf(report.scope)(report.thread);
  if (call.role === 'auxiliary' && call.id !== undefined) {
    // It may be reported under two threads. It is counted once, but belongs in the sums of both.
    setAmounts(beyond, call, report.cost);
    ids.raise(ids.rowOf(hash64(`call\n${call.id}`, highest), 0), beyond);
  } else {
    for (let column = 0; column < AMOUNTS; column++) beyond[column] = growth[column] as number;
  }
  (call.whole_prompt ? compareByWholePrompt : compare)(ids, ofChannel(report.channel), highest);
  for (let column = 0; column < AMOUNTS; column++) {
    growth[column] = Math.min(growth[column] as number, beyond[column] as number);
  }
}
