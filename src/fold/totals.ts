import { TOTALS, type TotalName } from './counters.ts';
import { labelValue, MAX_LABEL_LENGTH, UNKNOWN } from './labels.ts';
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

export type OpenLabel = 'agent' | 'project' | 'model' | 'tool' | 'profile' | 'window';

interface KeyNode {
  name: string;
  key?: string;
  children?: Map<string, KeyNode>;
  /** The child that was last asked for. Events come in runs, so the next look-up usually wants it too. */
  latest?: KeyNode;
}

function newNode(name: string): KeyNode {
  return { name, key: undefined, children: undefined, latest: undefined };
}

function childOf(node: KeyNode, name: string): KeyNode {
  if (node.latest?.name === name) return node.latest;
  node.children ??= new Map();
  let child = node.children.get(name);
  if (!child) {
    child = newNode(name);
    node.children.set(name, child);
  }
  node.latest = child;
  return child;
}

export class Totals implements Tally {
  /** By name and label values. A series is never removed, so they are in the order in which they first appeared. */
  readonly series = new Table<Total>();
  /** The values admitted so far to each open-ended label. */
  readonly labelValues = new Table<string[]>();
  private readonly admitted = new Map<OpenLabel, Set<string>>();
  private readonly keys = newNode('');

  constructor(public maxLabelValues: number) {}

  add(name: TotalName, labels: readonly string[], amount = 1): void {
    const key = this.keyOf(name, labels);
    const before = this.series.get(key) as number | undefined;
    if (before === undefined || amount > 0) this.series.set(key, (before ?? 0) + amount);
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

  /** Finds the key in a tree of label values. Joining a new string each time makes the fold a quarter slower. */
  private keyOf(name: TotalName, labels: readonly string[]): string {
    let node = childOf(this.keys, name);
    for (const label of labels) node = childOf(node, label);
    node.key ??= [name, ...labels].join(SEPARATOR);
    return node.key;
  }

  /** The value to use for an open-ended label: itself while there is room, else `other`. */
  label(name: OpenLabel, raw: string = UNKNOWN): string {
    let values = this.admitted.get(name);
    if (!values) {
      values = new Set(this.labelValues.get(name));
      this.admitted.set(name, values);
    }
    if (raw === UNKNOWN || values.has(raw)) return raw;
    countIfTruncated(this, raw);
    const value = labelValue(raw);
    if (values.has(value)) return value;
    if (values.size >= this.maxLabelValues) {
      this.add('agent_exporter_limit_hits_total', ['label_values']);
      return 'other';
    }
    this.labelValues.set(name, [...values.add(value)]);
    return value;
  }
}
