import { PrometheusSerializer } from '@opentelemetry/exporter-prometheus';
import { SnapshotProducer } from './producer.ts';
import type { Snapshot } from './snapshot.ts';

export const CONTENT_TYPE = 'text/plain; version=0.0.4; charset=utf-8';

// No prefix, timestamps, resource labels, `target_info` or `otel_scope_*` labels.
const serializer = new PrometheusSerializer(undefined, false, undefined, true, true);

/** The snapshot in Prometheus' text format. It is read at once, before anything is awaited. */
export async function prometheusText(snapshot: Snapshot): Promise<string> {
  const { resourceMetrics } = await new SnapshotProducer(() => snapshot).collect();
  const text = serializer.serialize(resourceMetrics);
  return text.endsWith('\n') ? text : `${text}\n`;
}
