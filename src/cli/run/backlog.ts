// The records that the collector has yet to accept, in bounded memory.

export interface Batch {
  /** Where it starts among all the records of the run, in bytes. */
  readonly offset: number;
  readonly buffer: Buffer;
  length: number;
  printedAt: number;
  /** It has been posted, so it takes no more lines. */
  isSealed?: boolean;
}

const NEWLINE = 0x0a;
const BATCH_BYTES = 256 * 1024;
/** With its newline, the most that a collector takes in one body. */
const MAX_RECORD_BYTES = 16 * 1024 * 1024 - 1;
export const MAX_BACKLOG_BYTES = 48 * 1024 * 1024;

export class Backlog {
  readonly batches: Batch[] = [];
  /** How many bytes of records there have been. */
  end = 0;
  /** Whether any record was dropped. */
  hasGaps = false;

  add(record: Buffer, now: number): void {
    if (record.length > MAX_RECORD_BYTES) {
      this.skip();
      return;
    }
    const size = record.length + 1;
    let batch = this.batches.at(-1);
    if (!batch || batch.isSealed || batch.length + size > batch.buffer.length) {
      batch = { offset: this.end, buffer: Buffer.allocUnsafe(Math.max(size, BATCH_BYTES)), length: 0, printedAt: now };
      this.batches.push(batch);
      this.shrinkTo(MAX_BACKLOG_BYTES);
    }
    batch.length += record.copy(batch.buffer, batch.length);
    batch.buffer[batch.length++] = NEWLINE;
    batch.printedAt = now;
    this.end += size;
  }

  skip(): void {
    this.hasGaps = true;
  }

  /** Drops batches from the middle: the first may name the session, and the last has its current state. */
  shrinkTo(limit: number): void {
    let held = this.batches.reduce((sum, { buffer }) => sum + buffer.length, 0);
    while (held > limit && this.batches.length > 2) {
      held -= this.batches.splice(1, 1)[0]?.buffer.length ?? 0;
      this.hasGaps = true;
    }
  }
}
