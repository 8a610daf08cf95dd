// A receiver of pushes cannot tell that a series has gone, and repeats its last value for five minutes. A stall that
// ended with its session would go on to page. So a gauge's series that goes is withdrawn, until one such push arrives.
import { DataPointType, type GaugeMetricData, type MetricData } from '@opentelemetry/sdk-metrics';

/**
 * A receiver that ignores the staleness marker stores the value. For these, 0 ends the alerts. The others repeat their
 * last value, since a 0 would read as a full disk or an ancient job.
 */
const FLAGS = /^agent_session_(status|status_inferred|stall_info|cause_info)$|^agent_ci_run_awaiting_approval$/;
/** Prometheus' look-back, after which a series ends by itself. */
const LOOK_BACK_SECONDS = 300;

type Point = GaugeMetricData['dataPoints'][number];

export class Departures {
  /** The series that a receiver may still hold. */
  private readonly sent = new Map<string, { shape: GaugeMetricData; point: Point }>();

  /** Notes that the receiver may hold these. Returns their keys. */
  note(metrics: readonly MetricData[]): Set<string> {
    const keys = new Set<string>();
    for (const metric of metrics) {
      if (metric.dataPointType !== DataPointType.GAUGE) continue;
      const shape = { ...metric, dataPoints: [] };
      for (const point of metric.dataPoints) {
        const key = JSON.stringify([metric.descriptor.name, Object.values(point.attributes)]);
        keys.add(key);
        this.sent.set(key, { shape, point });
      }
    }
    return keys;
  }

  /** The series to withdraw in a push of `metrics`, and what to call once it has arrived. */
  missingFrom(metrics: readonly MetricData[]): { withdrawn: GaugeMetricData[]; arrived(): void } {
    const endTime = metrics[0]?.dataPoints[0]?.endTime ?? [0, 0];
    const present = this.note(metrics);
    const gone = [...this.sent].filter(([key]) => !present.has(key));
    const byName = new Map<string, GaugeMetricData>();
    for (const [key, { shape, point }] of gone) {
      if (endTime[0] - point.endTime[0] > LOOK_BACK_SECONDS) {
        this.sent.delete(key);
        continue;
      }
      const { name } = shape.descriptor;
      if (!byName.has(name)) byName.set(name, { ...shape, dataPoints: [] });
      byName.get(name)?.dataPoints.push({ ...point, endTime, value: FLAGS.test(name) ? 0 : point.value });
    }
    const arrived = (): void => {
      for (const [key, series] of gone) if (this.sent.get(key) === series) this.sent.delete(key);
    };
    return { withdrawn: [...byName.values()], arrived };
  }
}
