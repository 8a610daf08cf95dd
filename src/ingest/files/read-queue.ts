// The order in which files are read.
import { basename } from 'node:path';
import { compareText } from '../../base/text.ts';
import { stemOf } from './fingerprint.ts';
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

  /** The next few files of the backlog. */
  upcoming(count: number): Iterable<Followed> {
    for (const file of this.soon) if (!this.backlog.has(file)) this.soon.delete(file);
    for (const file of this.lookahead.take(count - this.soon.size)) this.soon.add(file);
    return this.soon;
  }

  remove(file: Followed): void {
    for (const queue of [this.urgent, this.backlog, this.departed]) queue.delete(file);
  }

  sortBacklog(): void {
    const files = oldestFirst(this.backlog, (file) => file.activeAt);
    this.backlog.clear();
    for (const file of files) this.backlog.add(file);
  }

  /** Logs go first: a document gives a session's present state, which the log's rows lead up to. */
  take(isOnlyUrgent: boolean): Followed | undefined {
    let file: Followed | undefined;
    for (const next of this.urgent) {
      file = next.isDocument ? (file ?? next) : next;
      if (!next.isDocument) break;
    }
    if (!isOnlyUrgent) file ??= this.backlogTurns.take(1)[0] ?? this.departed.values().next().value;
    if (!file) return undefined;
    this.wasUrgent = this.urgent.delete(file);
    this.soon.delete(file);
    this.backlog.delete(file);
    return file;
  }
}
