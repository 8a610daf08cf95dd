// A file that was trimmed, edited or restored is read again from its start. The fold knows the events that have ids.
// This tells which of the others were counted before, by their marks.
import type { DecodedEvent } from '../../events/event.ts';
import { type Marks, markOf } from './marks.ts';
import type { Batch, Cursor, Rewrite } from './read-file.ts';

/** The types that move a counter. Agents' own transcripts give these an id and the rest a time, and so need no marks. */
const COUNTED: ReadonlySet<DecodedEvent['type']> = new Set([
  'model_call',
  'model_retry',
  'cost',
  'tally',
  'turn_started',
  'turn_ended',
  'tool_started',
  'tool_ended',
  'parked',
  'stage',
  'compaction',
  'loop_detected',
]);
/** How long the old lines may take to come back, as when a file is emptied and then filled from a backup. */
const REWRITE_MS = 600_000;
const IDLE_POOL_MS = 60_000;
/** So many events do not come again in the same order by chance. */
export const LONG_RUN = 10;
/** Events further apart than this in the old file are no run. Any few common ones are somewhere in a long log. */
const MAX_GAP = 1000;
/**
 * Two calls can have the same token counts by chance, so evidence of a copy is added up, in bits of surprise.
 * A call that the old file had once gives `inOrder` where it follows what it followed there, and up to `elsewhere` if not.
 */
const BITS = { inOrder: 16, elsewhere: 8, unknown: -4 };
/**
 * What shows a copy in a file that was cut or replaced, and where nothing else suggests one. A log that begins as the
 * rotated one did needs most: it is a second run, or else what looked like a rotation was a backup.
 */
const ENOUGH_BITS = { changed: 16, unchanged: 24, likeRotated: LONG_RUN * BITS.inOrder };
const NOWHERE = -1;

const needsMark = ({ id, time, type }: DecodedEvent): boolean =>
  id === undefined && (time === undefined || COUNTED.has(type));

/** The marks that a file had before. Each can be taken once, so a line that is there once more than it was counts. */
class Pool {
  usedAt = 0;
  /** How surprising it is that a new call equals one that the pool has once. */
  readonly bitsOfMatch: number;
  /** A hash table with chains, each in rising order. Links are places plus one. */
  private readonly heads: Int32Array;
  private readonly links: Int32Array;
  private readonly counts: Int32Array;
  private readonly slots: Float64Array;

  /** `first` is the number of `marks[0]` in its list. Those before the place `start` are taken already. */
  constructor(
    readonly marks: Float64Array,
    readonly first: number,
    start: number,
  ) {
    const size = 2 * marks.length + 1;
    this.slots = new Float64Array(size).fill(NOWHERE);
    this.heads = new Int32Array(size);
    this.counts = new Int32Array(size);
    this.links = new Int32Array(marks.length);
    for (let place = marks.length - 1; place >= Math.max(0, start); place--) {
      const slot = this.slotOf(marks[place] as number);
      this.counts[slot] = (this.counts[slot] as number) + 1;
      this.slots[slot] = marks[place] as number;
      this.links[place] = this.heads[slot] as number;
      this.heads[slot] = place + 1;
    }
    // The pairs that chance has made so far tell how likely the next one is, as in Good-Turing estimation.
    const seen = (times: number): number => this.counts.reduce((sum, count) => sum + Number(count === times), 0);
    const paired = 2 * seen(2);
    this.bitsOfMatch = paired === 0 ? BITS.elsewhere : Math.min(BITS.elsewhere, Math.log2(seen(1) / paired) - 1);
  }

  isUnique(mark: number): boolean {
    return (this.counts[this.slotOf(mark)] as number) <= 1;
  }

  /** The mark's first place from `from` on. Its earlier places are given up. */
  take(mark: number, from: number): number {
    const slot = this.slotOf(mark);
    let place: number;
    do {
      place = (this.heads[slot] as number) - 1;
      this.heads[slot] = this.links[place] ?? 0;
    } while (place !== NOWHERE && place < from);
    return place;
  }

  private slotOf(mark: number): number {
    const { slots } = this;
    let slot = mark % slots.length;
    while (slots[slot] !== NOWHERE && slots[slot] !== mark) slot = (slot + 1) % slots.length;
    return slot;
  }
}

interface Match {
  event: DecodedEvent;
  mark: number;
  place: number;
  /** What it says for a copy. A bare `turn_started` comes in every run, and says nothing. */
  bits: number;
}

function matchAll(events: readonly DecodedEvent[], pool: Pool, start: number): Match[] {
  let from = start;
  return events.map((event) => {
    const mark = markOf(event);
    const isTimed = event.time !== undefined;
    const isTelling = isTimed || (event.type === 'model_call' && pool.isUnique(mark));
    const place = pool.take(mark, isTelling ? 0 : from);
    if (place === NOWHERE) return { event, mark, place, bits: BITS.unknown };
    const untimedBits = place === from ? BITS.inOrder : pool.bitsOfMatch;
    from = place + 1;
    return { event, mark, place, bits: isTimed ? BITS.inOrder : isTelling ? untimedBits : 0 };
  });
}

/** The end of the events from `start` on that the old file had in this order. */
function runFrom(matches: readonly Match[], start: number): number {
  const end = matches.findIndex(({ place }, i) => {
    const gap = i > start ? place - (matches[i - 1] as Match).place : 1;
    return i >= start && (place === NOWHERE || gap < 1 || gap > MAX_GAP);
  });
  return end < 0 ? matches.length : end;
}

/** How many events at the start are the file's old content. Past them, one with no time is new however like an old one. */
function copiedLength(matches: readonly Match[], { marks }: Pool, { change }: Rewrite, isLikeRotated: boolean): number {
  let [sum, best] = [0, { sum: 0, last: 0 }];
  matches.forEach(({ bits }, last) => {
    sum += bits;
    if (sum > best.sum) best = { sum, last };
  });
  const enough = ENOUGH_BITS[change ? 'changed' : isLikeRotated ? 'likeRotated' : 'unchanged'];
  if (best.sum >= enough) return runFrom(matches, best.last);
  let run = runFrom(matches, 0);
  // A file that is cut in place and gets a few bare lines like its old ones was most likely emptied.
  if (change !== 'replaced' && !(change && best.sum > 0)) return change && run === marks.length ? run : 0;
  const isOldEnd = (length: number): boolean =>
    matches.slice(0, length).every(({ mark }, i) => mark === marks[marks.length - length + i]);
  while (run > 0 && run < LONG_RUN && !isOldEnd(run)) run--;
  return run;
}

/** The unknown events that stand, one for one, where known ones are missing. They are those, edited. */
function editedAmong(matches: readonly Match[], start: number): DecodedEvent[] {
  let last = { i: -1, place: start - 1 };
  return matches.flatMap(({ place }, i) => {
    if (place === NOWHERE) return [];
    const gap = place - last.place === i - last.i ? matches.slice(last.i + 1, i) : [];
    last = { i, place };
    return gap.map(({ event }) => event);
  });
}

export class Rewrites {
  private readonly pools = new Map<string, Pool>();

  constructor(
    private readonly marks: Marks,
    private readonly clock: () => number,
  ) {}

  /** Takes out of the batch what was counted before, and marks the rest. `from` is the cursor that it was read from. */
  sift(path: string, from: Cursor, batch: Batch): void {
    const { cursor } = batch;
    if (!cursor.marks && !batch.events.some(needsMark)) return;
    // A cursor with no `marks` at all was saved by a release that kept none.
    cursor.marks ||= this.marks.create(from.marks === undefined ? (from.modified ?? 0) : 0);
    let fresh = batch.events.filter(({ id }) => id === undefined);
    if (from.offset === 0 && cursor.rewrite) this.begin(path, cursor, cursor.rewrite);
    if (cursor.rewrite) {
      const { known, edited } = this.compare(path, fresh, batch, cursor.rewrite);
      fresh = fresh.filter((event) => !known.has(event));
      batch.events = batch.events.filter((event) => !known.has(event) && !edited.has(event));
    }
    if (fresh.length > 0) this.marks.add(cursor.marks, fresh);
  }

  dropIdle(): void {
    for (const [path, { usedAt }] of this.pools) if (this.clock() - usedAt > IDLE_POOL_MS) this.pools.delete(path);
  }

  private begin(path: string, cursor: Cursor, rewrite: Rewrite): void {
    this.pools.delete(path);
    const { first, count } = this.marks.list(cursor.marks as number);
    cursor.rewrite = { ...rewrite, next: first, end: count, since: this.clock() };
  }

  private compare(
    path: string,
    events: readonly DecodedEvent[],
    { cursor, hasMore }: Batch,
    rewrite: Rewrite,
  ): Record<'known' | 'edited', Set<DecodedEvent>> {
    const id = cursor.marks as number;
    const { first, unmarkedUntil } = this.marks.list(id);
    const { next = 0, end = 0, since = 0 } = rewrite;
    const pool = this.pools.get(path) ?? new Pool(this.marks.read(id, end), first, next - first);
    pool.usedAt = this.clock();
    this.pools.set(path, pool);

    const matches = matchAll(events, pool, next - pool.first);
    const length = copiedLength(matches, pool, rewrite, cursor.opening === rewrite.rotatedOpening);
    const old = matches.filter(({ event: { time }, place }, i) =>
      time === undefined ? i < length && place !== NOWHERE : place !== NOWHERE || time <= unmarkedUntil,
    );
    const edited = editedAmong(matches.slice(0, length), next - pool.first);

    // Half a line at the end shows that the old content is still being copied in.
    const isCopying = length === matches.length && (hasMore || cursor.size !== cursor.offset);
    const last = old.findLast(({ place }) => place !== NOWHERE);
    const reached = last ? pool.first + last.place + 1 : next;
    const isOver = !hasMore && (last ? reached === end : old.length === 0 && this.clock() - since > REWRITE_MS);
    cursor.rewrite = isOver ? undefined : { ...rewrite, change: isCopying ? rewrite.change : undefined, next: reached };
    if (isOver) this.pools.delete(path);
    return { known: new Set(old.map(({ event }) => event)), edited: new Set(edited) };
  }
}
