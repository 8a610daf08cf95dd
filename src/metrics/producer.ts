// A snapshot as OpenTelemetry data. The SDK's own instruments would keep ended sessions for ever.
import { type Attributes, type HrTime, ValueType } from '@opentelemetry/api';
import { emptyResource } from '@opentelemetry/resources';
import {
  AggregationTemporality,
  type DataPoint,
  DataPointType,
  type Histogram,
  type MetricData,
  type ResourceMetrics,
} from '@opentelemetry/sdk-metrics';
import { shortHash } from '../events/hash.ts';
import type { TotalDeclaration } from '../fold/counters.ts';
import { SEPARATOR, type Total } from '../fold/totals.ts';
import { GAUGES, TOTALS } from './catalogue.ts';
import type { Gauge, Sample, Snapshot } from './snapshot.ts';

type Point = <Value>(names: readonly string[], values: readonly unknown[], value: Value) => DataPoint<Value>;

function hrTime(milliseconds: number): HrTime {
  return [Math.floor(milliseconds / 1000), Math.floor(milliseconds % 1000) * 1e6];
}

function described(name: string, description: string) {
  // Names already end in their unit, and a translator would add a stated one again.
  const descriptor = { name, description, unit: '', valueType: ValueType.DOUBLE };
  return { descriptor, aggregationTemporality: AggregationTemporality.CUMULATIVE };
}

function histogramOf(boundaries: readonly number[], total: number[]): Histogram {
  const counts = total.slice(0, -1);
  return { buckets: { boundaries: [...boundaries], counts }, count: counts.reduce((a, b) => a + b), sum: total.at(-1) };
}

export function totalsData(snapshot: Snapshot, point: Point): MetricData[] {
  const byName = new Map<string | undefined, [string[], Total][]>();
  for (const [key, total] of [...snapshot.totals].sort(([a], [b]) => (a < b ? -1 : 1))) {
    const parts = key.split(SEPARATOR);
    if (!byName.has(parts[0])) byName.set(parts[0], []);
    byName.get(parts[0])?.push([parts, total]);
  }
  return Object.entries<TotalDeclaration>(TOTALS).map(([name, { help, labels, buckets }]): MetricData => {
    const series = byName.get(name) ?? [];
    if (buckets) {
      const dataPoints = series.map(([parts, total]) => point(labels, parts, histogramOf(buckets, total as number[])));
      return { ...described(name, help), dataPointType: DataPointType.HISTOGRAM, dataPoints };
    }
    const dataPoints = series.map(([parts, total]) => point(labels, parts, total as number));
    return { ...described(name, help), dataPointType: DataPointType.SUM, isMonotonic: true, dataPoints };
  });
}

export function gaugeData({ name, help, labels }: Gauge, samples: readonly Sample[], point: Point): MetricData {
  const dataPoints: DataPoint<number>[] = [];
  for (const sample of samples) if (sample[0] !== undefined) dataPoints.push(point(labels, sample, sample[0]));
  return { ...described(name, help), dataPointType: DataPointType.GAUGE, dataPoints };
}

/** The labels that the dashboards filter by, and whose values agents supply. */
const VARIABLES = new Set(['agent', 'project', 'session', 'user', 'team']);

/**
 * No format of Grafana's escapes both quotes and backslashes for PromQL, so variables go in raw strings, which cannot
 * hold a backtick. As with any name that has to change, the hash keeps two from becoming one.
 */
function selectable(label: string, value: string): string {
  return VARIABLES.has(label) && value.includes('`') ? `${value.replaceAll('`', "'")}~${shortHash(value)}` : value;
}

export function pointsBetween(start: number, end: number): Point {
  const [startTime, endTime] = [hrTime(start), hrTime(end)];
  // Label values start at index 1, after a sample's value or a total's name.
  return (names, values, value) => {
    const attributes: Attributes = {};
    for (let i = 0; i < names.length; i++) {
      const name = names[i] as string;
      const label = values[i + 1] as string | undefined;
      if (label !== undefined) attributes[name] = selectable(name, label);
    }
    return { startTime, endTime, attributes, value };
  };
}

export function resourceMetricsOf(all: readonly MetricData[]): ResourceMetrics {
  const metrics = all.filter((metric) => metric.dataPoints.length > 0);
  return { resource: emptyResource(), scopeMetrics: [{ scope: { name: 'agent-state-metrics' }, metrics }] };
}

/** `startedAt` is when the counters were last at zero. */
export function snapshotData(snapshot: Snapshot, startedAt: number): ResourceMetrics {
  const point = pointsBetween(startedAt, snapshot.now);
  const gauges = GAUGES.map((gauge) => gaugeData(gauge, gauge.read(snapshot), point));
  return resourceMetricsOf([...totalsData(snapshot, point), ...gauges]);
}
