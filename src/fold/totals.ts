// The counters' series, kept within the limits on label values and on series. Whatever makes room, the sum of a
// counter's series stays whole, and Prometheus sees each increase once.
import type { Limit } from '../events/limits.ts';
import { TOTALS, type TotalName } from './counters.ts';
import {
  generationOf,
  type LabelValue,
  LabelValues,
  OPEN_LABELS,
  type OpenLabel,
  retiredName,
} from './label-values.ts';
import { labelValue, MAX_LABEL_LENGTH, OTHER, UNKNOWN } from './labels.ts';
import { SeriesCache } from './series-cache.ts';
import { Table } from './table.ts';

/** A counter's value, or a histogram's count in each bucket followed by its sum. */
export type Total = number | number[];

export interface Tally {
  add(name: TotalName, labels: readonly string[], amount?: number): void;
  observe(name: TotalName, labels: readonly string[], value: number): void;
}

/** For events that move a session but were counted elsewhere. */
export const NO_TALLY: Tally = { add() {}, observe() {} };

/** Counts a name that is too long to be a label value as it is. */
export function countIfTruncated(tally: Tally, name: string): void {
  if (name.length > MAX_LABEL_LENGTH) tally.add('agent_exporter_limit_hits_total', ['label_length']);
}

/** Label values hold no control characters, so this cannot occur in one. */
export const SEPARATOR = '\n';

/** Hears what becomes of the counters' series, by key. `time` is when the work was done, to the minute. */
export interface TotalsObserver {
  added(key: string, amount: number, time: number): void;
  merged(from: string, into: string): void;
}

export interface TotalsLimits {
  maxLabelValues: number;
  maxSeries: number;
}

/** The labels whose values multiply. Past the limit on series, a new series has `other` for these. */
const MULTIPLYING: readonly OpenLabel[] = ['project', 'model', 'tool', 'user', 'team'];
/** Uses are dated to the minute, so that few of them need saving. */
const USE_STEP_MS = 60_000;
/** Enough for two scrapers to see a series start at zero and then reach its last value. */
const SHOWINGS_TO_RETIRE = 4;
/** Unless room is short. A value that returns by then carries on, and a scraper that returns has missed nothing. */
const RETIRE_AFTER_MS = 86_400_000;

/** For each counter, the open label at each place. The collector's own counters name formats, which are few. */
const OPEN_PLACES = new Map(
  Object.entries(TOTALS).map(([name, { labels }]) => [
    name,
    name.startsWith('agent_exporter_') ? [] : labels.map((label) => OPEN_LABELS.find((open) => open === label)),
  ]),
);

/** Whether a series holds the sums of retired values. It never grows: a series with another name replaces it. */
export function isRetired(key: string): boolean {
  return key.includes('~') && key.split(SEPARATOR).some((part) => generationOf(part) > 0);
}

export function sumOf(total: Total, other: Total | undefined): Total {
  if (typeof total === 'number') return total + ((other as number | undefined) ?? 0);
  return total.map((count, i) => count + ((other as number[] | undefined)?.[i] ?? 0));
}

export class Totals implements Tally {
  /** By name and label values. */
  readonly series = new Table<Total>();
  readonly values = new LabelValues();
  observer?: TotalsObserver;
  private readonly cache = new SeriesCache<{ key: string; values: LabelValue[] }>();
  private isLoaded = false;
  private time = 0;
  /** The limits that the present event has hit. It moves several counters, and is one hit. */
  private hits?: Set<string>;
  /** How many series belong to values that are leaving, once that has been worked out. */
  private leavingSeries?: number;

  constructor(public limits: TotalsLimits) {}

  /** Dates the counts that follow. */
  at(time: number): void {
    this.time = time - (time % USE_STEP_MS);
    this.hits = undefined;
  }

  /** Open labels are given as they were reported. */
  add(name: TotalName, labels: readonly string[], amount = 1): void {
    const key = this.keyOf(name, labels);
    const before = this.series.get(key) as number | undefined;
    if (before !== undefined && !(amount > 0)) return;
    this.series.set(key, (before ?? 0) + amount);
    this.observer?.added(key, amount, this.time);
  }

  observe(name: TotalName, labels: readonly string[], value: number): void {
    const declaration = TOTALS[name];
    if (!('buckets' in declaration)) throw new TypeError(`${name} is not a histogram`);
    const key = this.keyOf(name, labels);
    const sumAt = declaration.buckets.length + 1;
    const counts = (this.series.get(key) as number[] | undefined) ?? new Array<number>(sumAt + 1).fill(0);
    const bucket = declaration.buckets.filter((bound) => value > bound).length;
    counts[bucket] = (counts[bucket] ?? 0) + 1;
    counts[sumAt] = (counts[sumAt] ?? 0) + value;
    this.series.set(key, counts);
  }

  /** The value to use for an open label: itself if it has or can take a place, else `other`. */
  label(label: OpenLabel, raw: string): string {
    this.load();
    if (raw === UNKNOWN || raw === OTHER) return raw;
    if (raw.length > MAX_LABEL_LENGTH) this.countHit('label_length', label);
    const places = this.values.of[label];
    // A value that has a place is clean already, and cleaning is slow.
    const name = places.named.has(raw) ? raw : labelValue(raw);
    const named = places.named.get(name);
    if (named) {
      this.values.noteUse(named, this.time);
      return name;
    }
    if (generationOf(name) > 0) return OTHER;
    if (places.named.size >= this.limits.maxLabelValues && !this.release(places.idlest(this.time))) {
      this.countHit('label_values', label);
      return OTHER;
    }
    const returning = places.leaving.get(name);
    if (returning) this.values.update(returning, { usedAt: this.time, leaving: undefined });
    else this.values.create(label, name, { usedAt: this.time });
    this.leavingSeries = undefined;
    return name;
  }

  isNamed(label: OpenLabel, name: string): boolean {
    return name === UNKNOWN || name === OTHER || this.values.of[label].named.has(name);
  }

  /** To be called before the series are saved and shown. Retires the values whose last counts have been seen. */
  noteShown(now: number): void {
    this.load();
    const { values, limits } = this;
    this.makeRoom(0);
    for (const label of OPEN_LABELS) {
      const places = values.of[label];
      // The limit may have been lowered.
      while (places.named.size > limits.maxLabelValues && this.release(places.idlest(this.time)));
      for (const value of places.named.values()) if (!value.use.isShown) values.update(value, { isShown: true });
      const due: LabelValue[] = [];
      for (const value of [...places.leaving.values()]) {
        const { showings = 0, shownAt = now } = value.use.leaving ?? {};
        const isCrowded =
          places.leaving.size - due.length > limits.maxLabelValues || this.series.size > limits.maxSeries;
        // While nothing can be saved, scrapers are not shown the latest counts.
        if (showings > 0 && !values.isSaved(value)) continue;
        if (showings < SHOWINGS_TO_RETIRE) values.update(value, { leaving: { showings: showings + 1, shownAt } });
        else if (isCrowded || Math.abs(now - shownAt) >= RETIRE_AFTER_MS) due.push(value);
      }
      if (due.length > 0) this.retire(label, due);
    }
  }

  private keyOf(name: TotalName, labels: readonly string[]): string {
    const known = this.cache.get(name, labels);
    if (!known) return this.admit(name, labels);
    for (const value of known.values) this.values.noteUse(value, this.time);
    return known.key;
  }

  private admit(name: TotalName, raw: readonly string[]): string {
    const open = OPEN_PLACES.get(name) ?? [];
    let labels = raw.map((value, i) => (open[i] ? this.label(open[i], value) : value));
    let key = [name, ...labels].join(SEPARATOR);
    const multiplies = (i: number): boolean => MULTIPLYING.some((label) => label === open[i]) && labels[i] !== OTHER;
    if (!this.series.has(key) && labels.some((_, i) => multiplies(i)) && !this.makeRoom(1)) {
      this.countHit('series');
      labels = labels.map((value, i) => (multiplies(i) ? OTHER : value));
      key = [name, ...labels].join(SEPARATOR);
    }
    const values = this.valuesIn(key);
    if (!this.series.has(key)) for (const value of values) value.series.add(key);
    // Values that are turned away have no bound, so they are not cached.
    if (labels.every((value, i) => value === raw[i])) this.cache.set(name, raw, { key, values });
    return key;
  }

  /** Releases idle values until `wanted` more series fit. Those that are leaving may fill the limit once more. */
  private makeRoom(wanted: number): boolean {
    const { series, values, limits } = this;
    while (series.size + wanted > limits.maxSeries) {
      this.leavingSeries ??= OPEN_LABELS.flatMap((label) => [...values.of[label].leaving.values()]).reduce(
        (sum, value) => sum + value.series.size,
        0,
      );
      if (series.size - this.leavingSeries + wanted <= limits.maxSeries) break;
      const idle = MULTIPLYING.flatMap((label) => values.of[label].idlest(this.time) ?? []);
      if (!this.release(idle.sort((a, b) => a.use.usedAt - b.use.usedAt)[0])) return false;
    }
    return series.size + wanted <= 2 * limits.maxSeries;
  }

  /**
   * Takes a value's place away. If nobody has seen its series, they join `other`. If Prometheus may have, it would count
   * them again there, so they stay until `noteShown` retires them.
   */
  private release(value: LabelValue | undefined): boolean {
    if (!value) return false;
    this.add('agent_exporter_limit_hits_total', ['idle_values']);
    if (value.use.isShown) this.values.update(value, { leaving: { showings: 0 } });
    else this.merge(value, OTHER);
    this.cache.clear();
    this.leavingSeries = undefined;
    return true;
  }

  /** The sums get a new name each time. `increase()` does not count a series' first value, so it sees none of this. */
  private retire(label: OpenLabel, due: LabelValue[]): void {
    const { retired } = this.values.of[label];
    const { name } = this.values.create(label, retiredName(generationOf(retired?.name ?? '') + 1), { usedAt: 0 });
    for (const value of retired ? [retired, ...due] : due) this.merge(value, name);
    this.leavingSeries = undefined;
  }

  /** Adds a value's series to those that have `into` in its place, and forgets it. */
  private merge(from: LabelValue, into: string): void {
    for (const key of [...from.series]) {
      const [name = '', ...labels] = key.split(SEPARATOR);
      const place = OPEN_PLACES.get(name)?.indexOf(from.label) ?? 0;
      const target = [name, ...labels.with(place, into)].join(SEPARATOR);
      this.series.set(target, sumOf(this.series.get(key) as Total, this.series.get(target)));
      this.series.delete(key);
      this.observer?.merged(key, target);
      for (const value of this.valuesIn(key)) value.series.delete(key);
      for (const value of this.valuesIn(target)) {
        value.series.add(target);
        // A series that stood still has grown, which has yet to be seen.
        if (into === OTHER && value.use.leaving) this.values.update(value, { leaving: { showings: 0 } });
      }
    }
    this.values.delete(from);
  }

  private valuesIn(key: string): LabelValue[] {
    const [name = '', ...labels] = key.split(SEPARATOR);
    const open = OPEN_PLACES.get(name) ?? [];
    return labels.flatMap((value, i) => (open[i] && this.values.of[open[i]].find(value)) ?? []);
  }

  private countHit(limit: Limit, label = ''): void {
    this.hits ??= new Set();
    if (!this.hits.has(limit + label)) this.add('agent_exporter_limit_hits_total', [limit]);
    this.hits.add(limit + label);
  }

  /** At the first use, since a checkpoint fills the tables after this has been made. */
  private load(): void {
    if (this.isLoaded) return;
    this.isLoaded = true;
    this.values.load();
    for (const key of this.series.keys()) for (const value of this.valuesIn(key)) value.series.add(key);
  }
}
