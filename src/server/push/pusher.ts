// Pushes the snapshot over OTLP/HTTP.
import { randomBytes } from 'node:crypto';
import { hostname } from 'node:os';
import {
  DataPointType,
  MeterProvider,
  type MetricData,
  PeriodicExportingMetricReader,
  type PushMetricExporter,
  type ResourceMetrics,
} from '@opentelemetry/sdk-metrics';
import type { Collector } from '../../collector/collector.ts';
import type { Total } from '../../fold/totals.ts';
import { resourceMetricsOf, snapshotData } from '../../metrics/producer.ts';
import type { Snapshot } from '../../metrics/snapshot.ts';
import { Departures } from './departures.ts';
import { otlpExporter, type Push } from './exporter.ts';
import { pushResource } from './resource.ts';
import type { PushTarget } from './target.ts';

/** The receiver counts as one more scraper, under this name, so that it too sees each new series start at zero. */
const RECEIVER = 'otlp';
/** How long each of the two pushes at shutdown may take. */
const LAST_PUSH_MS = 1500;
/** The SDK's `ExportResultCode` for a push that was taken, whole or in part. */
const SUCCESS = 0;

const metricsOf = (data: ResourceMetrics): MetricData[] => data.scopeMetrics.at(-1)?.metrics ?? [];
const isZero = (total: Total): boolean => (typeof total === 'number' ? total === 0 : total.every((n) => n === 0));
const outlastsShutdown = ({ dataPointType, descriptor }: MetricData): boolean =>
  dataPointType !== DataPointType.GAUGE || descriptor.name === 'agent_exporter_pushing';

/** `previous` is the pusher that a reload stopped. This one goes on from what that one sent. */
export async function startPusher(collector: Collector, target: PushTarget, previous?: Pusher): Promise<Pusher> {
  return new Pusher(collector, await otlpExporter(target), target, previous);
}

export class Pusher {
  private readonly reader: PeriodicExportingMetricReader;
  private readonly departures: Departures;
  /** Counters' zeros that may not have arrived. Each is repeated until it has, or `increase()` would miss what follows. */
  private readonly zeros: Map<string, Total>;
  private phase: 'running' | 'leaving' | 'withdrawing' | 'stopped' = 'running';
  private isFailing = false;
  private pushedAt = 0;

  constructor(
    private readonly collector: Collector,
    exporter: PushMetricExporter,
    { url, intervalMs }: PushTarget,
    previous?: Pusher,
  ) {
    this.departures = previous?.departures ?? new Departures();
    this.zeros = previous?.zeros ?? new Map();
    // Host names repeat, among CI runners above all.
    const fresh = { instance: `${hostname()}-${randomBytes(4).toString('hex')}`, startedAt: collector.runtime.clock() };
    const { instance, startedAt } = collector.pushIdentity(fresh);
    // After a crash, the receiver holds what an earlier pusher sent. The saved state says what that was.
    if (instance !== fresh.instance) this.departures.note(metricsOf(snapshotData(collector.snapshot(), startedAt)));
    const resource = pushResource(instance, Object.keys(collector.runtime.config.teams).length > 0);
    const collect = async () => ({ resourceMetrics: this.data(startedAt), errors: [] });
    this.reader = new PeriodicExportingMetricReader({
      exporter: this.watched(exporter),
      exportIntervalMillis: intervalMs,
      metricProducers: [{ collect }],
    });
    // A provider gives the reader its resource, and starts its timer.
    new MeterProvider({ resource, readers: [this.reader] });
    collector.countPushFailures(0);
    const facts = { endpoint: url.origin, instance: resource.attributes.instance };
    collector.runtime.log.info(facts, 'Pushing metrics over OTLP');
  }

  /** Never rejects: a failure is counted where it happens. */
  async push(timeoutMillis?: number): Promise<void> {
    await this.reader.forceFlush({ timeoutMillis }).catch(() => {});
  }

  /**
   * Pushes twice, since the first push shows a new counter only as zero. The second withdraws the gauges. With
   * `isShutdown: false` another pusher follows, as in a reload, so nothing is withdrawn or said to be leaving.
   */
  async stop({ isShutdown = true } = {}): Promise<void> {
    if (isShutdown) this.phase = 'leaving';
    await this.push(LAST_PUSH_MS);
    if (isShutdown) this.phase = 'withdrawing';
    await this.reader.shutdown({ timeoutMillis: LAST_PUSH_MS }).catch(() => {});
    this.phase = 'stopped';
    this.collector.commit();
  }

  private data(startedAt: number): ResourceMetrics {
    // The reader may still be waiting on a hung push, and taking a snapshot writes to a folder that is no longer ours.
    if (this.phase === 'stopped') throw new Error('The collector has stopped');
    const snapshot = this.collector.snapshot(RECEIVER);
    // Prometheus refuses a second value for one millisecond. A clock that was put right is still followed.
    this.pushedAt =
      Math.abs(snapshot.now - this.pushedAt) < 1000 ? Math.max(snapshot.now, this.pushedAt + 1) : snapshot.now;
    const totals = this.withZeros(snapshot.totals);
    const data = snapshotData(
      { ...snapshot, totals, now: this.pushedAt, isPushing: this.phase === 'running' },
      startedAt,
    );
    return this.phase === 'withdrawing' ? resourceMetricsOf(metricsOf(data).filter(outlastsShutdown)) : data;
  }

  private withZeros(totals: Snapshot['totals']): Snapshot['totals'] {
    // No later push could bring the true value.
    if (this.phase === 'withdrawing') return totals;
    return [...totals].map(([key, total]) => {
      if (isZero(total)) this.zeros.set(key, structuredClone(total));
      return [key, this.zeros.get(key) ?? total];
    });
  }

  private watched(exporter: PushMetricExporter): PushMetricExporter {
    return {
      ...exporter,
      export: (data, done) => {
        const { withdrawn, arrived } = this.departures.missingFrom(metricsOf(data));
        const push: Push =
          withdrawn.length > 0 ? { ...data, withdrawn: resourceMetricsOf(withdrawn).scopeMetrics } : data;
        const zeros = [...this.zeros.keys()];
        exporter.export(push, (result) => {
          // Points that were rejected are not sent again, as the protocol asks.
          if (result.code === SUCCESS) {
            arrived();
            for (const key of zeros) this.zeros.delete(key);
          }
          this.note(result.error);
          done(result);
        });
      },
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
