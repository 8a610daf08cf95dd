// Which values of the open-ended labels have series of their own. A value keeps its place while it is in use, by the
// times of events, so the latest work has its name in whatever order history is read.
import { Table } from './table.ts';

export const OPEN_LABELS = ['agent', 'project', 'model', 'tool', 'profile', 'window', 'user', 'team'] as const;
export type OpenLabel = (typeof OPEN_LABELS)[number];

/** A value that has gone unused for this long gives its place to one that needs it. */
const IDLE_MS = 3_600_000;

/** What a checkpoint holds about a value. */
interface Use {
  usedAt: number;
  /** Its series have been in a snapshot, so Prometheus may hold them. */
  isShown?: boolean;
  /** It has lost its place, and its series stand still. They have been in this many snapshots since, from `shownAt` on. */
  leaving?: { showings: number; shownAt?: number };
}

export interface LabelValue {
  readonly label: OpenLabel;
  readonly name: string;
  /** Its key in the table. */
  readonly row: string;
  readonly use: Use;
  /** The keys of the series that carry it. */
  readonly series: Set<string>;
}

/** The value that holds the sums of a label's retired values. */
export const retiredName = (generation: number): string => `retired~${generation}`;
export const generationOf = (name: string): number => Number(/^retired~(\d+)$/.exec(name)?.[1] ?? 0);

export class Label {
  readonly named = new Map<string, LabelValue>();
  readonly leaving = new Map<string, LabelValue>();
  retired?: LabelValue;
  /** No named value was last used before this, which spares a search for each value that is turned away. */
  private earliestUse = Number.NEGATIVE_INFINITY;

  find(name: string): LabelValue | undefined {
    return this.named.get(name) ?? this.leaving.get(name) ?? (name === this.retired?.name ? this.retired : undefined);
  }

  /** Files a value by its present state. */
  place(value: LabelValue): void {
    this.remove(value);
    if (generationOf(value.name) > 0) this.retired = value;
    else (value.use.leaving ? this.leaving : this.named).set(value.name, value);
    this.earliestUse = Math.min(this.earliestUse, value.use.usedAt);
  }

  remove({ name }: LabelValue): void {
    this.named.delete(name);
    this.leaving.delete(name);
  }

  /** The named value that has gone unused for longest, if that is long enough at `time`. */
  idlest(time: number): LabelValue | undefined {
    if (time - this.earliestUse < IDLE_MS) return undefined;
    let idlest: LabelValue | undefined;
    for (const value of this.named.values()) if (!idlest || value.use.usedAt < idlest.use.usedAt) idlest = value;
    this.earliestUse = idlest?.use.usedAt ?? Number.POSITIVE_INFINITY;
    return time - this.earliestUse < IDLE_MS ? undefined : idlest;
  }
}

export class LabelValues {
  /** By label and value. An older checkpoint has one row a label instead, which lists its values. */
  readonly table = new Table<Use | string[]>();
  readonly of = Object.fromEntries(OPEN_LABELS.map((label) => [label, new Label()])) as Record<OpenLabel, Label>;

  /** To be called once a checkpoint has filled `table`. */
  load(): void {
    for (const [row, saved] of [...this.table]) {
      const [label, name = ''] = row.split('\n') as [OpenLabel, string?];
      if (!Array.isArray(saved)) {
        this.of[label].place({ label, name, row, use: saved, series: new Set() });
        continue;
      }
      this.table.delete(row);
      for (const listed of saved) this.create(label, listed, { usedAt: 0, isShown: true });
    }
  }

  create(label: OpenLabel, name: string, use: Use): LabelValue {
    const value = { label, name, row: `${label}\n${name}`, use, series: new Set<string>() };
    this.update(value, use);
    return value;
  }

  update(value: LabelValue, change: Partial<Use>): void {
    this.table.set(value.row, Object.assign(value.use, change));
    if ('leaving' in change || !this.of[value.label].find(value.name)) this.of[value.label].place(value);
  }

  /** As `update`, for the one change that every count makes. */
  noteUse(value: LabelValue, time: number): void {
    if (value.use.usedAt >= time) return;
    value.use.usedAt = time;
    this.table.set(value.row, value.use);
  }

  delete(value: LabelValue): void {
    this.table.delete(value.row);
    this.of[value.label].remove(value);
  }

  isSaved(value: LabelValue): boolean {
    return !this.table.changed.has(value.row);
  }
}
