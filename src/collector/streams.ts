// The cursors of posted streams and of feeds. A decoder's state is large, so only the latest streams keep theirs. What
// was received of a stream is a few bytes, and is kept for good: a post that comes again must never count again.
import { hash64 } from '../events/hash.ts';
import { Table } from '../fold/table.ts';
import type { StreamCursor } from './sources/source.ts';

const MAX_DECODER_STATES = 2000;

/** A number is the offset of a stream that has no gaps. */
type Received = number | Pick<StreamCursor, 'offset' | 'gaps' | 'unsureBefore'>;

/** Checkpoints hold these, so this must never change. */
function hashOf(key: string): string {
  const [high, low] = hash64(key);
  return `${high.toString(36)}.${low.toString(36)}`;
}

export class Streams extends Table<StreamCursor> {
  /** Of the streams that have no cursor here, by a hash of their key. */
  readonly received = new Table<Received>();

  override get(key: string): StreamCursor | undefined {
    const known = super.get(key) ?? this.received.get(hashOf(key));
    return typeof known === 'number' ? { offset: known, gaps: [] } : known;
  }

  save(key: string, cursor: StreamCursor, now: number | undefined): void {
    cursor.usedAt = now;
    for (const gap of cursor.gaps ?? []) gap.at ??= now;
    this.delete(key);
    this.received.delete(hashOf(key));
    this.set(key, cursor);
    // A format that remembers nothing between lines need not take the place of one that does.
    if (cursor.gaps && cursor.detected?.state === null && !('run' in cursor)) this.retire(key, cursor);
    for (const [oldest, itsCursor] of this) {
      if (this.size <= MAX_DECODER_STATES) break;
      this.retire(oldest, itsCursor);
    }
  }

  private retire(key: string, { offset, gaps, unsureBefore, usedAt }: StreamCursor): void {
    this.delete(key);
    // Its sender never named an offset, as hooks do not. A cursor with no time is too old to say whether it did.
    if (gaps === undefined && usedAt !== undefined) return;
    this.received.set(hashOf(key), gaps?.length || unsureBefore ? { offset, gaps, unsureBefore } : offset);
  }
}
