import { oldestFirst } from './oldest-first.ts';
import type { Followed } from './schedule.ts';

/** The files that wait to be read. */
export class ReadQueue {
  private readonly urgent = new Set<Followed>();
  backlog = new Set<Followed>();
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
    this.backlog = new Set(oldestFirst(this.backlog, (file) => file.activeAt));
  }

  /** Logs go before documents, which speak of the present. */
  take(isOnlyUrgent: boolean): { file: Followed; isUrgent: boolean } | undefined {
    let file: Followed | undefined;
    for (const next of this.urgent) {
      file = next.isDocument ? (file ?? next) : next;
      if (!next.isDocument) break;
    }
    if (!isOnlyUrgent) file ??= this.backlog.values().next().value ?? this.departed.values().next().value;
    if (!file) return undefined;
    const isUrgent = this.urgent.delete(file);
    this.backlog.delete(file);
    return { file, isUrgent };
  }
}
