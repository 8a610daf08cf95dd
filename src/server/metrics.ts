import type { Socket } from 'node:net';
import type { Context } from 'hono';
import type { Collector } from '../collector/collector.ts';
import type { Scraper } from '../metrics/new-series.ts';
import { processMetrics } from '../metrics/process-metrics.ts';
import type { Connection } from '../metrics/scrape-rounds.ts';
import { type App, remoteAddress, type Served, sendLarge } from './http.ts';

class ScrapeConnection implements Connection {
  /** What had been written when its last scrape ended. Anything more answered some other request. */
  private written = 0;
  private isAnswering = false;

  constructor(private readonly socket: Socket) {}

  get isDedicated(): boolean {
    return this.socket.writable && (this.isAnswering || this.socket.bytesWritten === this.written);
  }

  noteScrape(response: Served['Bindings']['outgoing']): void {
    if (!this.isDedicated) return;
    this.isAnswering = true;
    response.once('finish', () => {
      this.written = this.socket.bytesWritten;
      this.isAnswering = false;
    });
  }
}

const connections = new WeakMap<Socket, ScrapeConnection>();

function scraperOf(c: Context<Served>): Scraper | undefined {
  const timeout = c.req.header('x-prometheus-scrape-timeout-seconds');
  if (c.req.method !== 'GET' || timeout === undefined) return undefined;
  const { socket } = c.env.incoming;
  const connection = connections.get(socket) ?? new ScrapeConnection(socket);
  connections.set(socket, connection);
  connection.noteScrape(c.env.outgoing);
  return { name: remoteAddress(c), connection, timeoutMs: Number(timeout) > 0 ? Number(timeout) * 1000 : undefined };
}

export function addMetricsRoute(app: App, collector: Collector): void {
  app.get('/metrics', async (c) => {
    // The SDK is slow to load, and a restart need not wait for it.
    const { CONTENT_TYPE, prometheusText } = await import('../metrics/text.ts');
    const fleet = prometheusText(collector.snapshot(scraperOf(c)));
    // What a new scraper has seen must outlast a crash too.
    collector.commit();
    const own = await processMetrics().catch(() => '');
    return sendLarge(c, fleet + own, CONTENT_TYPE);
  });
}
