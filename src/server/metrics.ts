import type { Collector } from '../collector/collector.ts';
import { processMetrics } from '../metrics/process-metrics.ts';
import { type App, remoteAddress, sendLarge } from './http.ts';

export function addMetricsRoute(app: App, collector: Collector): void {
  app.get('/metrics', async (c) => {
    // The SDK is slow to load, and a restart need not wait for it.
    const { CONTENT_TYPE, prometheusText } = await import('../metrics/text.ts');
    const isScraper = c.req.method === 'GET' && c.req.header('x-prometheus-scrape-timeout-seconds') !== undefined;
    const fleet = prometheusText(collector.snapshot(isScraper ? remoteAddress(c) : undefined));
    const own = await processMetrics().catch(() => '');
    return sendLarge(c, fleet + own, CONTENT_TYPE);
  });
}
