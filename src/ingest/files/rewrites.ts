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
/** The telling events that show a file to be a copy, where nothing else suggests it. */
const ENOUGH_PROOFS = 3;
const NOWHERE = -1;

const needsMark = ({ id, time, type }: DecodedEvent): boolean =>
  id === undefined && (time === undefined || COUNTED.has(type));

/** The marks that a file had before. Each can be taken once, so a line that is there once more than it was counts. */
class Pool {
  usedAt = 0;
  /** A hash table with chains, each in rising order. Links are places plus one. */
  private readonly heads: Int32Array;
  private readonly links: Int32Array;
  private readonly isRepeated: Uint8Array;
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
    this.isRepeated = new Uint8Array(size);
    this.links = new Int32Array(marks.length);
    for (let place = marks.length - 1; place >= Math.max(0, start); place--) {
      const slot = this.slotOf(marks[place] as number);
      this.isRepeated[slot] = this.slots[slot] === NOWHERE ? 0 : 1;
      this.slots[slot] = marks[place] as number;
      this.links[place] = this.heads[slot] as number;
      this.heads[slot] = place + 1;
    }
  }

  isUnique(mark: number): boolean {
    return !this.isRepeated[this.slotOf(mark)];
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
  /** Its time or its token counts would not come twice by chance, as a bare `turn_started` does in every run. */
  isProof: boolean;
}

function matchAll(events: readonly DecodedEvent[], pool: Pool, start: number): Match[] {
  let from = start;
  return events.map((event) => {
    const mark = markOf(event);
    const isTelling = event.time !== undefined || (event.type === 'model_call' && pool.isUnique(mark));
    const place = pool.take(mark, isTelling ? 0 : from);
    if (place !== NOWHERE) from = place + 1;
    return { event, mark, place, isProof: isTelling && place !== NOWHERE };
  });
}

/** How many events at the start are the file's old content. Past them, one with no time is new however like an old one. */
function copiedLength(matches: readonly Match[], { marks }: Pool, { change }: Rewrite, isLikeRotated: boolean): number {
  const runFrom = (start: number): number => {
    const end = matches.findIndex(({ place }, i) => i >= start && place === NOWHERE);
    return end < 0 ? matches.length : end;
  };
  const proofs = matches.filter(({ isProof }) => isProof).length;
  // A log that begins as the rotated one did is a second run, or else what looked like a rotation was a backup.
  const enough = isLikeRotated ? LONG_RUN : ENOUGH_PROOFS;
  if (proofs >= (change ? 1 : enough)) return runFrom(matches.findLastIndex(({ isProof }) => isProof));
  let run = runFrom(0);
  // A file that is cut in place and gets a few lines like its old ones was most likely emptied.
  if (change !== 'replaced') return change && run === marks.length ? run : 0;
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
