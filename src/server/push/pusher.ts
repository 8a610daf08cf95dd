// Pushes the snapshot over OTLP/HTTP. The SDK reads headers, compression, time-out and certificates from the process'
// environment by itself.
import { randomBytes } from 'node:crypto';
import { hostname } from 'node:os';
import { detectResources, envDetector, resourceFromAttributes } from '@opentelemetry/resources';
import { MeterProvider, PeriodicExportingMetricReader, type PushMetricExporter } from '@opentelemetry/sdk-metrics';
import { VERSION } from '../../base/package.ts';
import type { Collector } from '../../collector/collector.ts';
import { snapshotData } from '../../metrics/producer.ts';
import type { Snapshot } from '../../metrics/snapshot.ts';
import { Departures } from './departures.ts';
import type { PushTarget } from './target.ts';

/** The receiver counts as one more scraper, under this name, so that it too sees each new series start at zero. */
const RECEIVER = 'otlp';
/** How long each of the two pushes at shutdown may take. */
const LAST_PUSH_MS = 1500;

export async function startPusher(collector: Collector, target: PushTarget): Promise<Pusher> {
  const { OTLPMetricExporter } = await (target.protocol === 'http/json'
    ? import('@opentelemetry/exporter-metrics-otlp-http')
    : import('@opentelemetry/exporter-metrics-otlp-proto'));
  return new Pusher(collector, new OTLPMetricExporter({ url: target.url.href }), target);
}

export class Pusher {
  private readonly reader: PeriodicExportingMetricReader;
  private readonly departures = new Departures();
  private phase: 'running' | 'leaving' | 'stopped' = 'running';
  private isFailing = false;

  constructor(
    private readonly collector: Collector,
    exporter: PushMetricExporter,
    { url, intervalMs }: PushTarget,
  ) {
    // Host names repeat, among CI runners above all.
    const fresh = { instance: `${hostname()}-${randomBytes(4).toString('hex')}`, startedAt: collector.runtime.clock() };
    const { instance, startedAt } = collector.pushIdentity(fresh);
    const ours = { 'service.name': 'agent-state-metrics', 'service.version': VERSION, 'service.instance.id': instance };
    const resource = resourceFromAttributes(ours).merge(detectResources({ detectors: [envDetector] }));
    const collect = async () => ({ resourceMetrics: snapshotData(this.snapshot(), startedAt), errors: [] });
    this.reader = new PeriodicExportingMetricReader({
      exporter: this.watched(exporter),
      exportIntervalMillis: intervalMs,
      metricProducers: [{ collect }],
    });
    // A provider gives the reader its resource, and starts its timer.
    new MeterProvider({ resource, readers: [this.reader] });
    collector.countPushFailures(0);
    const facts = { endpoint: url.origin, instance: resource.attributes['service.instance.id'] };
    collector.runtime.log.info(facts, 'Pushing metrics over OTLP');
  }

  /** Never rejects: a failure is counted where it happens. */
  async push(timeoutMillis?: number): Promise<void> {
    await this.reader.forceFlush({ timeoutMillis }).catch(() => {});
  }

  /**
   * Pushes twice, since the first push shows a new counter only as zero. With `isShutdown: false` the collector goes
   * on, as in a reload, so these pushes do not say that it is leaving.
   */
  async stop({ isShutdown = true } = {}): Promise<void> {
    if (isShutdown) this.phase = 'leaving';
    await this.push(LAST_PUSH_MS);
    await this.reader.shutdown({ timeoutMillis: LAST_PUSH_MS }).catch(() => {});
    this.phase = 'stopped';
    this.collector.commit();
  }

  private snapshot(): Snapshot {
    // The reader may still be waiting on a hung push, and taking a snapshot writes to a folder that is no longer ours.
    if (this.phase === 'stopped') throw new Error('The collector has stopped');
    return { ...this.collector.snapshot(RECEIVER), isPushing: this.phase === 'running' };
  }

  private watched(exporter: PushMetricExporter): PushMetricExporter {
    return {
      export: (data, done) => {
        const arrived = this.departures.addZeros(data.scopeMetrics.at(-1)?.metrics ?? []);
        exporter.export(data, (result) => {
          if (!result.error) arrived();
          this.note(result.error);
          done(result);
        });
      },
      forceFlush: () => exporter.forceFlush(),
      shutdown: () => exporter.shutdown(),
    };
  }

  private note(error?: Error & { code?: string | number }): void {
    const { runtime } = this.collector;
    if (error) this.collector.countPushFailures(1);
    if (error && !this.isFailing) runtime.log.warn({ cause: error.code ?? error.message }, 'Cannot push metrics');
    if (!error && this.isFailing) runtime.log.info('Metrics are pushed again');
    this.isFailing = error !== undefined;
  }
}
