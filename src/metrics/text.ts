import { PrometheusSerializer } from '@opentelemetry/exporter-prometheus';
import type { MetricData } from '@opentelemetry/sdk-metrics';
import { GAUGES } from './catalogue.ts';
import type { Gauge, Sample } from './gauge.ts';
import { gaugeData, pointsBetween, resourceMetricsOf, totalsData } from './producer.ts';
import type { Snapshot } from './snapshot.ts';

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

/** Each value follows its length, since it may hold any separator. */
function labelsOf(sample: Sample): string {
  let key = '';
  for (let i = 1; i < sample.length; i++) key += `${(sample[i] as string).length} ${sample[i]}`;
  return key;
}

/** The serializer takes most of a large scrape's time, so it is asked only for series that the last scrape lacked. */
class GaugeText {
  private head = '';
  /** Each series' line up to its value, by its labels. */
  private starts = new Map<string, string>();

  constructor(private readonly gauge: Gauge) {}

  of(snapshot: Snapshot): string {
    const samples = this.gauge.read(snapshot).filter((sample) => sample[0] !== undefined);
    const keys = samples.map(labelsOf);
    const unknown = samples.filter((_, i) => !this.starts.has(keys[i] as string));
    const lines = serialize([gaugeData(this.gauge, unknown, point)]).split('\n');
    if (unknown.length > 0) this.head = `${lines.slice(0, HEAD_LINES).join('\n')}\n`;

    const starts = new Map<string, string>();
    let text = samples.length > 0 ? this.head : '';
    let next = HEAD_LINES;
    for (const [i, key] of keys.entries()) {
      const start = this.starts.get(key) ?? withoutValue(lines[next++] as string);
      starts.set(key, start);
      text += `${start}${samples[i]?.[0]}\n`;
    }
    this.starts = starts;
    return text;
  }
}

/** A copy, since a slice would keep the whole of an old scrape alive. */
function withoutValue(line: string): string {
  return Buffer.from(line.slice(0, line.lastIndexOf(' ') + 1)).toString();
}

/** The snapshot in Prometheus' text format. */
export function prometheusText(snapshot: Snapshot): string {
  const gauges = GAUGES.map((gauge) => gaugeData(gauge, gauge.read(snapshot), point));
  return serialize([...totalsData(snapshot, point), ...gauges]);
}

/** As `prometheusText`, for a collector that is asked again and again. */
export function scrapeWriter(): (snapshot: Snapshot) => string {
  const gauges = GAUGES.map((gauge) => new GaugeText(gauge));
  return (snapshot) => serialize(totalsData(snapshot, point)) + gauges.map((text) => text.of(snapshot)).join('');
}
