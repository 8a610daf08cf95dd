// A pushed series gets no staleness marker, so its last value stands for five minutes. A stall that ended with its
// session would go on to page. So a status, reason or cause that goes is pushed as 0, until one such push arrives.
import { DataPointType, type GaugeMetricData, type MetricData } from '@opentelemetry/sdk-metrics';

const FLAGS = [
  'agent_session_status',
  'agent_session_status_inferred',
  'agent_session_stall_info',
  'agent_session_cause_info',
];
/** Prometheus' look-back, after which a series ends by itself. */
const LOOK_BACK_SECONDS = 300;

type Point = GaugeMetricData['dataPoints'][number];

export class Departures {
  /** The flags that a receiver may still hold at 1. */
  private readonly raised = new Map<string, { shape: GaugeMetricData; point: Point }>();

  /** Adds the zeros to `metrics`, and returns what to call once they have arrived. */
  addZeros(metrics: MetricData[]): () => void {
    const endTime = metrics[0]?.dataPoints[0]?.endTime ?? [0, 0];
    const flags = metrics.filter(
      (metric): metric is GaugeMetricData =>
        metric.dataPointType === DataPointType.GAUGE && FLAGS.includes(metric.descriptor.name),
    );
    const lowered = new Map(this.raised);
    const present = new Set<string>();
    for (const metric of flags) {
      const shape = { ...metric, dataPoints: [] };
      for (const point of metric.dataPoints) {
        const key = JSON.stringify([metric.descriptor.name, point.attributes]);
        present.add(key);
        if (point.value === 0) continue;
        this.raised.set(key, { shape, point });
        lowered.delete(key);
      }
    }
    for (const [key, { shape, point }] of lowered) {
      if (endTime[0] - point.endTime[0] > LOOK_BACK_SECONDS) this.raised.delete(key);
      if (present.has(key) || !this.raised.has(key)) continue;
      let metric = flags.find((each) => each.descriptor.name === shape.descriptor.name);
      if (!metric) {
        metric = { ...shape, dataPoints: [] };
        flags.push(metric);
        metrics.push(metric);
      }
      metric.dataPoints.push({ ...point, endTime, value: 0 });
    }
    return () => {
      for (const [key, flag] of lowered) if (this.raised.get(key) === flag) this.raised.delete(key);
    };
  }
}
