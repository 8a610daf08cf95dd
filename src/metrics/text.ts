// A snapshot in Prometheus' text format.
import { PrometheusSerializer } from '@opentelemetry/exporter-prometheus';
import type { MetricData } from '@opentelemetry/sdk-metrics';
import { GAUGES } from './catalogue.ts';
import { gaugeData, pointsBetween, resourceMetricsOf, totalsData } from './producer.ts';
import type { Gauge, Sample, Snapshot } from './snapshot.ts';

export const CONTENT_TYPE = 'text/plain; version=0.0.4; charset=utf-8';

// No prefix, timestamps, resource labels, `target_info` or `otel_scope_*` labels.
const serializer = new PrometheusSerializer(undefined, false, undefined, true, true);
/** The text has no times in it. */
const point = pointsBetween(0, 0);
/** HELP and TYPE. */
const HEAD_LINES = 2;

function serialize(metrics: MetricData[]): string {
  const hasSeries = metrics.some((metric) => metric.dataPoints.length > 0);
  return hasSeries ? serializer.serialize(resourceMetricsOf(metrics)) : '';
}

function textOf(value: number): string {
  if (value === Number.POSITIVE_INFINITY) return '+Inf';
  return value === Number.NEGATIVE_INFINITY ? '-Inf' : `${value}`;
}

/** A node of a trie that has one level for each label, so that finding a series builds no key. */
interface SeriesNode {
  /** The series' line without its value: `name{labels} `. */
  prefix?: string;
  children?: Map<string, SeriesNode>;
}

function nodeOf(root: SeriesNode, sample: Sample): SeriesNode {
  let node = root;
  for (let i = 1; i < sample.length; i++) {
    node.children ??= new Map();
    const known = node.children.get(sample[i] as string);
    const child = known ?? { prefix: undefined, children: undefined };
    if (!known) node.children.set(sample[i] as string, child);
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
    this.cachePrefixes(samples.filter((_, i) => nodes[i]?.prefix === undefined));
    return this.head + samples.map((sample, i) => `${nodes[i]?.prefix}${textOf(sample[0] as number)}\n`).join('');
  }

  private cachePrefixes(samples: Sample[]): void {
    if (samples.length === 0) return;
    const lines = serialize([gaugeData(this.gauge, samples, point)]).split('\n');
    this.head = `${lines.splice(0, HEAD_LINES).join('\n')}\n`;
    for (const [i, sample] of samples.entries()) {
      const line = lines[i] as string;
      nodeOf(this.root, sample).prefix = line.slice(0, line.lastIndexOf(' ') + 1);
    }
    this.cached += samples.length;
  }
}

const writers = GAUGES.map((gauge) => new GaugeWriter(gauge));

export function prometheusText(snapshot: Snapshot): string {
  return serialize(totalsData(snapshot, point)) + writers.map((writer) => writer.write(snapshot)).join('');
}
