import { oldestFirst } from './oldest-first.ts';
import { RoundRobin } from './round-robin.ts';
import type { Followed } from './schedule.ts';

/** The files that wait to be read. */
export class ReadQueue {
  private readonly urgent = new Set<Followed>();
  readonly backlog = new Set<Followed>();
  /** A new walk would have to pass the place of every file already taken. */
  private readonly backlogTurns = new RoundRobin(this.backlog);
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

  remove(file: Followed): void {
    for (const queue of [this.urgent, this.backlog, this.departed]) queue.delete(file);
  }

  sortBacklog(): void {
    const files = oldestFirst(this.backlog, (file) => file.activeAt);
    this.backlog.clear();
    for (const file of files) this.backlog.add(file);
  }

  /** Logs go before documents, which speak of the present. */
  take(isOnlyUrgent: boolean): { file: Followed; isUrgent: boolean } | undefined {
    let file: Followed | undefined;
    for (const next of this.urgent) {
      file = next.isDocument ? (file ?? next) : next;
      if (!next.isDocument) break;
    }
    if (!isOnlyUrgent) file ??= this.backlogTurns.take(1)[0] ?? this.departed.values().next().value;
    if (!file) return undefined;
    const isUrgent = this.urgent.delete(file);
    this.backlog.delete(file);
    return { file, isUrgent };
  }
}
