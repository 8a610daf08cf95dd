import { gzipSync } from 'node:zlib';
import { PrometheusSerializer } from '@opentelemetry/exporter-prometheus';
import { describe, expect, test } from 'vitest';
import { snapshotData } from '../../src/metrics/producer.ts';
import { prometheusText } from '../../src/metrics/text.ts';
import { MAX_BODY_BYTES } from '../../src/server/http.ts';
import { startCollector, testClock } from '../support/collector.ts';
import { jsonLines } from '../support/files.ts';

const call = { type: 'model_call', session: 's', model: 'm', output: 5 };
const SCRAPER = { 'X-Prometheus-Scrape-Timeout-Seconds': '10' };

describe('posting events', () => {
  test("an event with no time never takes that of another session's event", async () => {
    const collector = await startCollector();
    const old = Date.now() - 3_600_000;
    await collector.post([
      { type: 'turn_started', session: 'fresh' },
      { type: 'turn_started', session: 'fresh', agent: 'other' },
      { type: 'turn_started', session: 'old' },
      { type: 'stage', session: 'old', time: old },
      { type: 'stage', session: 'fresh', agent: 'other', time: old },
    ]);
    const statuses = (await collector.sessions()).map(({ agent, id, status }) => `${agent} ${id} ${status}`);
    expect(statuses).toEqual(['native old stalled', 'other fresh stalled', 'native fresh working']);
  });

  test('good lines count beside bad ones, which are named', async () => {
    const collector = await startCollector();
    const response = await collector.post([call, '{oops', { ...call, output: -1 }, { type: 'novel', session: 's' }]);
    expect(response.status).toBe(200);
    expect(await response.json()).toEqual({
      accepted: 1,
      unknown: 1,
      rejected: 2,
      errors: [
        { line: 2, error: 'not valid JSON' },
        { line: 3, error: expect.stringContaining('"output"') },
      ],
    });
    expect((await collector.metrics()).sum('model_calls_total')).toBe(1);
  });

  test('a body with nothing good in it, an unknown format and a wrong method are refused', async () => {
    const collector = await startCollector();
    expect((await collector.post([{ type: 'model_call' }])).status).toBe(400);
    expect((await (await collector.post([call], 'format=cursor')).json()).error).toContain('claude-code');
    expect((await fetch(`${collector.url}/api/v1/events`)).status).toBe(405);
  });

  test('gzip is unpacked, up to the limit', async () => {
    const { url, metrics } = await startCollector();
    const post = async (body: Buffer, headers = {}) =>
      (await fetch(`${url}/api/v1/events`, { method: 'POST', body, headers })).status;
    const gzip = { 'Content-Encoding': 'gzip' };
    expect(await post(gzipSync(jsonLines([call])), gzip)).toBe(200);
    expect(await post(gzipSync(Buffer.alloc(MAX_BODY_BYTES + 1)), gzip)).toBe(413);
    expect(await post(Buffer.from('plain'), gzip)).toBe(400);
    expect((await metrics()).sum('model_calls_total')).toBe(1);
  });

  test('a part of a stream that is sent again counts once', async () => {
    const collector = await startCollector();
    await collector.post([call], 'stream=a&offset=0');
    await collector.post([call, call], 'stream=a&offset=0');
    await collector.post([call], `stream=a&offset=${jsonLines([call]).length}`);
    expect((await collector.metrics()).sum('model_calls_total')).toBe(2);
  });

  test('an event from the future cannot hide a stall', async () => {
    const clock = testClock();
    const collector = await startCollector({ clock, config: { status: { hang_timeout: '5s' } } });
    await collector.post([{ type: 'turn_started', session: 's', time: '2150-01-01T00:00:00Z' }]);
    clock.advance(6000);
    expect(await collector.session('s')).toMatchObject({ status: 'stalled', stall_reason: 'hung' });
  });
});

describe('/metrics', () => {
  test('a new series shows 0 once to a scraper that was already scraping, and never to curl', async () => {
    const collector = await startCollector();
    await collector.metrics(SCRAPER);
    await collector.post([call]);
    const calls = async (headers?: typeof SCRAPER) => (await collector.metrics(headers)).value('model_calls_total');
    expect([await calls(), await calls(SCRAPER), await calls(SCRAPER)]).toEqual([1, 0, 1]);
  });

  test('a scraper that comes later sees the true value at once', async () => {
    const collector = await startCollector();
    await collector.post([call]);
    expect((await collector.metrics(SCRAPER)).value('model_calls_total')).toBe(1);
  });

  test('a restart shows no zero for a series that the scraper has seen', async () => {
    const first = await startCollector();
    await first.metrics(SCRAPER);
    await first.post([call]);
    await first.metrics(SCRAPER);
    await first.stop();
    expect((await (await startCollector({ home: first.home })).metrics(SCRAPER)).value('model_calls_total')).toBe(1);
  });

  test('counters are withheld, and it is not ready, during a catch-up', async () => {
    const collector = await startCollector();
    await collector.post([call]);
    collector.collector.isReady = false;
    expect((await fetch(`${collector.url}/-/ready`)).status).toBe(503);
    expect((await fetch(`${collector.url}/-/healthy`)).status).toBe(200);
    expect((await collector.metrics()).text).not.toContain('model_calls_total');
  });

  test('names stay text in labels', async () => {
    const collector = await startCollector();
    const session = 'a"} 1 \\ {b';
    await collector.post([{ ...call, session }]);
    expect((await collector.metrics()).value('agent_session_info', { session })).toBe(1);
  });

  test('past the session cap, those that need attention keep their series and the counts stay exact', async () => {
    const collector = await startCollector({ config: { limits: { sessions: 1 } } });
    await collector.post([call, { type: 'input_requested', session: 'z' }]);
    const metrics = await collector.metrics();
    expect(metrics.find('agent_session_info').map((series) => series.labels.session)).toEqual(['z']);
    expect(metrics.sum('agent_sessions')).toBe(2);
  });

  test('it reports the host', async () => {
    const metrics = await (await startCollector()).metrics();
    expect(metrics.value('agent_host_cpus')).toBeGreaterThan(0);
    expect(metrics.sum('agent_host_disk_size_bytes')).toBeGreaterThan(metrics.sum('agent_host_disk_free_bytes'));
  });
});

test('each scrape is what the serializer would write afresh, as sessions come, change and go', async () => {
  const { collector, post } = await startCollector();
  const serializer = new PrometheusSerializer(undefined, false, undefined, true, true);
  const rounds = [
    [
      { type: 'turn_started', session: 'a "b" \\ é' },
      { type: 'turn_started', session: 'c' },
    ],
    [
      { type: 'tool_started', session: 'c', call: '1', tool: 'two words' },
      { type: 'turn_started', session: 'b' },
    ],
    [
      { type: 'session_withdrawn', session: 'c' },
      { type: 'model_call', session: 'b', model: 'm', input: 5 },
    ],
  ];
  for (const events of rounds) {
    await post(events);
    const snapshot = collector.snapshot();
    expect(prometheusText(snapshot)).toBe(serializer.serialize(snapshotData(snapshot, 0)));
  }
});
