// A snapshot in Prometheus' text format.
import { PrometheusSerializer } from '@opentelemetry/exporter-prometheus';
import type { MetricData } from '@opentelemetry/sdk-metrics';
import { SEPARATOR, type Total } from '../fold/totals.ts';
import { GAUGES, TOTALS } from './catalogue.ts';
import { gaugeData, pointsBetween, resourceMetricsOf, totalsData } from './producer.ts';
import type { Gauge, Sample, Snapshot } from './snapshot.ts';

export const CONTENT_TYPE = 'text/plain; version=0.0.4; charset=utf-8';

// No prefix, timestamps, resource labels, `target_info` or `otel_scope_*` labels.
const serializer = new PrometheusSerializer(undefined, false, undefined, true, true);
/** The text has no times in it. */
const point = pointsBetween(0, 0);
/** HELP and TYPE. */
const HEAD_LINES = 2;
/** The serializer's garbage is many times its output, so it is given few series at a time. */
const SERIALIZED_AT_ONCE = 1000;

function serialize(metrics: MetricData[]): string {
  const hasSeries = metrics.some((metric) => metric.dataPoints.length > 0);
  return hasSeries ? serializer.serialize(resourceMetricsOf(metrics)) : '';
}

function* inBatches<Item>(items: Item[]): Generator<Item[]> {
  for (let from = 0; from < items.length; from += SERIALIZED_AT_ONCE)
    yield items.slice(from, from + SERIALIZED_AT_ONCE);
}

function textOf(value: number): string {
  if (value === Number.POSITIVE_INFINITY) return '+Inf';
  return value === Number.NEGATIVE_INFINITY ? '-Inf' : `${value}`;
}

/** A series' line without its value: `name{labels} `. */
function prefixOf(line: string): string {
  return line.slice(0, line.lastIndexOf(' ') + 1);
}

/** A node of a trie that has one level for each label, so that finding a series builds no key. */
interface SeriesNode {
  prefix?: string;
  children?: Map<string | undefined, SeriesNode>;
}

function nodeOf(root: SeriesNode, sample: Sample): SeriesNode {
  let node = root;
  for (let i = 1; i < sample.length; i++) {
    node.children ??= new Map();
    const known = node.children.get(sample[i] as string | undefined);
    const child = known ?? { prefix: undefined, children: undefined };
    if (!known) node.children.set(sample[i] as string | undefined, child);
    node = child;
  }
  return node;
}

/** Writes one gauge. The serializer is asked once for each series' name and labels, which halves a large scrape's time. */
class GaugeWriter {
  private head = '';
  private root: SeriesNode = {};
  private cached = 0;

  constructor(private readonly gauge: Gauge) {}

  write(snapshot: Snapshot): string {
    const samples = this.gauge.read(snapshot).filter((sample) => sample[0] !== undefined);
    // The cache is emptied once more than half of its series have ended.
    if (this.cached > 2 * samples.length) [this.root, this.cached] = [{}, 0];
    if (samples.length === 0) return '';
    const nodes = samples.map((sample) => nodeOf(this.root, sample));
    for (const some of inBatches(samples.filter((_, i) => nodes[i]?.prefix === undefined))) this.cachePrefixes(some);
    return this.head + samples.map((sample, i) => `${nodes[i]?.prefix}${textOf(sample[0] as number)}\n`).join('');
  }

  private cachePrefixes(samples: Sample[]): void {
    const lines = serialize([gaugeData(this.gauge, samples, point)]).split('\n');
    this.head = `${lines.splice(0, HEAD_LINES).join('\n')}\n`;
    for (const [i, sample] of samples.entries()) {
      const line = lines[i] as string;
      nodeOf(this.root, sample).prefix = prefixOf(line);
    }
    this.cached += samples.length;
  }
}

/** Writes one counter in the same way. A histogram has few series, and goes through the serializer each time. */
class TotalWriter {
  private head = '';
  private readonly prefixes = new Map<string, string>();

  constructor(private readonly isHistogram: boolean) {}

  write(snapshot: Snapshot, totals: [string, Total][]): string {
    const { prefixes } = this;
    totals.sort((a, b) => (a[0] < b[0] ? -1 : 1));
    const serialized = (some: [string, Total][]): string => serialize(totalsData({ ...snapshot, totals: some }, point));
    if (prefixes.size > 2 * totals.length) prefixes.clear();
    if (totals.length === 0) return '';
    if (this.isHistogram) return serialized(totals);
    for (const some of inBatches(totals.filter(([key]) => !prefixes.has(key)))) {
      const lines = serialized(some).split('\n');
      this.head = `${lines.splice(0, HEAD_LINES).join('\n')}\n`;
      for (const [i, [key]] of some.entries()) prefixes.set(key, prefixOf(lines[i] as string));
    }
    return this.head + totals.map(([key, total]) => `${prefixes.get(key)}${textOf(total as number)}\n`).join('');
  }
}

const totalWriters = Object.entries(TOTALS).map(
  ([name, total]) => [name, new TotalWriter('buckets' in total)] as const,
);
const gaugeWriters = GAUGES.map((gauge) => new GaugeWriter(gauge));

export function prometheusText(snapshot: Snapshot): string {
  const byName = new Map(totalWriters.map(([name]) => [name, [] as [string, Total][]]));
  for (const series of snapshot.totals) byName.get(series[0].split(SEPARATOR, 1)[0] as string)?.push(series);
  return [
    ...totalWriters.map(([name, writer]) => writer.write(snapshot, byName.get(name) ?? [])),
    ...gaugeWriters.map((writer) => writer.write(snapshot)),
  ].join('');
}
