import { collectDefaultMetrics, Registry } from 'prom-client';

/** prom-client's other defaults are gauges named as counters, which promtool rejects, or need a timer that costs CPU at rest. */
const KEPT = /^(?:process_|nodejs_(?:heap_size_|external_memory_|version_info|eventloop_lag_seconds))/;

let registry: Registry | undefined;

/** The process's own CPU, memory and descriptors, as Prometheus text. */
export function processMetrics(): Promise<string> {
  if (!registry) {
    registry = new Registry();
    collectDefaultMetrics({ register: registry, eventLoopMonitoringPrecision: 3_600_000 });
    for (const { name } of registry.getMetricsAsArray()) if (!KEPT.test(name)) registry.removeSingleMetric(name);
  }
  return registry.metrics();
}
