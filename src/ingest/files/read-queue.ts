// The order in which files are read.
import { basename } from 'node:path';
import { compareText } from '../../base/text.ts';
import { isCompressed, stemOf } from './names.ts';
import { RoundRobin } from './round-robin.ts';
import type { Followed } from './schedule.ts';

/** Files written this soon after one another are taken for a copy, whose times say nothing of their order. */
const COPY_GAP_MS = 50;

/**
 * The order to read in, so that a fork finds its history already counted in the original. A copy goes by name, except
 * that the rotations of one log keep the order of their times.
 */
export function oldestFirst<File extends { path: string }>(
  files: Iterable<File>,
  timeOf: (file: File) => number,
): File[] {
  const byTime = [...files].sort((a, b) => timeOf(a) - timeOf(b) || compareText(a.path, b.path));
  let group = 0;
  const grouped = byTime.map((file, i) => {
    if (timeOf(file) - timeOf(byTime[i - 1] ?? file) > COPY_GAP_MS) group++;
    return { file, group, name: `${file.path.slice(0, -basename(file.path).length)}${stemOf(file.path)}.` };
  });
  return grouped.sort((a, b) => a.group - b.group || compareText(a.name, b.name)).map(({ file }) => file);
}

/** The files that wait to be read. */
export class ReadQueue {
  private readonly urgent = new Set<Followed>();
  private readonly backlog = new Set<Followed>();
  /** Kept between calls: a new iterator over a set would have to skip every entry already deleted. */
  private readonly backlogTurns = new RoundRobin(this.backlog);
  private readonly lookahead = new RoundRobin(this.backlog);
  private readonly soon = new Set<Followed>();
  private wasUrgent = false;
  private readonly predecessors = new Map<Followed, Followed[]>();
  /** Documents that are gone. They wait for every log, since a process writes its last rows before it leaves. */
  readonly departed = new Set<Followed>();

  get size(): number {
    return this.urgent.size + this.backlog.size + this.departed.size;
  }

  get unread(): Followed[] {
    return [...this.urgent, ...this.backlog];
  }

  add(file: Followed, isUrgent: boolean): void {
    if (isUrgent) {
      this.backlog.delete(file);
      this.urgent.add(file);
    } else if (!this.urgent.has(file)) {
      this.backlog.add(file);
    }
  }

  /** Queues the file that was last taken again, as urgent as it was. */
  putBack(file: Followed): void {
    this.add(file, this.wasUrgent);
  }

  /** Has `file` wait until these have been read, in this order. An empty list only notes that it has waited. */
  putAfter(file: Followed, others: Followed[]): void {
    this.predecessors.set(file, others);
  }

  hasWaited(file: Followed): boolean {
    return this.predecessors.has(file);
  }

  endWait(file: Followed): void {
    this.predecessors.delete(file);
  }

  /** The next few files of the backlog. */
  upcoming(count: number): Iterable<Followed> {
    for (const file of this.soon) if (!this.backlog.has(file)) this.soon.delete(file);
    for (const file of this.lookahead.take(count - this.soon.size)) this.soon.add(file);
    return this.soon;
  }

  remove(file: Followed): void {
    for (const queue of [this.urgent, this.backlog, this.departed, this.predecessors]) queue.delete(file);
  }

  sortBacklog(): void {
    const files = oldestFirst(this.backlog, (file) => file.activeAt);
    this.backlog.clear();
    for (const file of files) this.backlog.add(file);
  }

  /**
   * Logs go first: a document gives a session's present state, which the log's rows lead up to. `unpacking` is a
   * compressed file that is half read. It is finished before another is begun, since each holds a window in memory.
   */
  take(isOnlyUrgent: boolean, unpacking?: Followed): Followed | undefined {
    for (;;) {
      const due = this.due(isOnlyUrgent, unpacking);
      if (!due) return undefined;
      let file = this.predecessors.get(due)?.find((other) => this.has(other)) ?? due;
      if (isCompressed(file.path)) {
        if (isOnlyUrgent) {
          // Unpacking can take long, and what waits for it keeps its place for the next start.
          this.urgent.delete(due);
          continue;
        }
        if (unpacking && this.has(unpacking)) file = unpacking;
      }
      // The file that waits goes to the back, so that it holds up no other live one.
      if (file !== due && this.urgent.delete(due)) this.urgent.add(due);
      this.wasUrgent = this.urgent.delete(file);
      this.soon.delete(file);
      this.backlog.delete(file);
      return file;
    }
  }

  private has(file: Followed): boolean {
    return this.urgent.has(file) || this.backlog.has(file);
  }

  private due(isOnlyUrgent: boolean, unpacking?: Followed): Followed | undefined {
    let file: Followed | undefined;
    for (const next of this.urgent) {
      file = next.isDocument ? (file ?? next) : next;
      if (!next.isDocument) break;
    }
    if (isOnlyUrgent) return file;
    if (unpacking && this.has(unpacking)) file ??= unpacking;
    return file ?? this.backlogTurns.take(1)[0] ?? this.departed.values().next().value;
  }
}
