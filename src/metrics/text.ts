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

/** A step on the way to a series, which takes one for each label value. */
interface Series {
  /** Its line up to its value. */
  start?: string;
  next?: Map<string, Series>;
}

function seriesOf(root: Series, sample: Sample): Series {
  let series = root;
  for (let i = 1; i < sample.length; i++) {
    series.next ??= new Map();
    const known = series.next.get(sample[i] as string);
    const next = known ?? { start: undefined, next: undefined };
    if (!known) series.next.set(sample[i] as string, next);
    series = next;
  }
  return series;
}

/** The serializer takes most of a large scrape's time, so it is asked only for series that it has not yet written. */
class GaugeText {
  private head = '';
  private root: Series = {};
  private written = 0;

  constructor(private readonly gauge: Gauge) {}

  of(snapshot: Snapshot): string {
    const samples = this.gauge.read(snapshot).filter((sample) => sample[0] !== undefined);
    // Series come and go, so those that have gone are forgotten once they are most.
    if (this.written > 2 * samples.length) [this.root, this.written] = [{}, 0];
    if (samples.length === 0) return '';
    const all = samples.map((sample) => seriesOf(this.root, sample));
    this.learn(samples.filter((_, i) => all[i]?.start === undefined));
    return this.head + samples.map((sample, i) => `${all[i]?.start}${sample[0]}\n`).join('');
  }

  private learn(samples: Sample[]): void {
    if (samples.length === 0) return;
    const lines = serialize([gaugeData(this.gauge, samples, point)]).split('\n');
    this.head = copyOf(`${lines.splice(0, HEAD_LINES).join('\n')}\n`);
    for (const [i, sample] of samples.entries()) {
      const line = lines[i] as string;
      seriesOf(this.root, sample).start = copyOf(line.slice(0, line.lastIndexOf(' ') + 1));
    }
    this.written += samples.length;
  }
}

/** A slice would keep the whole of an old scrape alive. */
function copyOf(text: string): string {
  return Buffer.from(text).toString();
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
