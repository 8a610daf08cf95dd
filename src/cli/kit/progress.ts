import { type Screen, screenOf, withCommas } from './terminal.ts';

/** Work that is over sooner than this shows nothing. */
const QUIET_MS = 500;
export const REDRAW_MS = 100;
const BAR_WIDTH = 20;
const ERASE = '\x1b[K';

const megabytes = (bytes: number): string => withCommas(Math.round(bytes / 1e6));

/** One line that tells how far a long read has come. Anywhere but on a terminal it writes nothing. */
export class Progress {
  private dueAt: number;
  private isShown = false;

  constructor(
    private readonly title: string,
    private readonly stream: Screen & { write(text: string): unknown } = process.stderr,
    private readonly clock: () => number = () => performance.now(),
  ) {
    this.dueAt = clock() + QUIET_MS;
  }

  /** In bytes. A pipe has no total. */
  update(done: number, total: number): void {
    if (this.clock() < this.dueAt) return;
    const { isLive, width } = screenOf(this.stream);
    if (!isLive) return;
    this.dueAt = this.clock() + REDRAW_MS;
    const share = Math.min(1, done / total);
    const bar = '#'.repeat(Math.round((share || 0) * BAR_WIDTH)).padEnd(BAR_WIDTH, '.');
    const amount = `${Math.floor(share * 100)}% [${bar}] ${megabytes(done)} of ${megabytes(total)} MB`;
    // The cursor goes back to the start, so that a log line takes this one's place.
    this.stream.write(`${ERASE}${`${this.title} ${total > 0 ? amount : '...'}`.slice(0, width - 1)}\r`);
    this.isShown = true;
  }

  clear(): void {
    if (this.isShown) this.stream.write(ERASE);
    this.isShown = false;
  }
}
