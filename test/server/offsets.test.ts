import fc from 'fast-check';
import { expect, test } from 'vitest';
import { startCollector } from '../support/collector.ts';
import { jsonLines } from '../support/files.ts';

const call = { type: 'model_call', session: 's', output: 1 };
const SIZE = jsonLines([call]).length;
const calls = async ({ metrics }) => (await metrics()).sum('model_calls_total') ?? 0;

test('each line counts once, however posts are cut, repeated and ordered', async () => {
  const collector = await startCollector();
  const ranges = fc.array(fc.tuple(fc.nat(15), fc.integer({ min: 1, max: 4 })), { maxLength: 12 });
  let expected = 0;
  for (const [stream, posts] of fc.sample(ranges, { numRuns: 25, seed: 1 }).entries()) {
    const lines = new Set<number>();
    for (const [first, count] of posts) {
      const { status } = await collector.post(Array(count).fill(call), `stream=${stream}&offset=${first * SIZE}`);
      expect(status).toBe(200);
      for (let line = first; line < first + count; line++) lines.add(line);
    }
    expected += lines.size;
    expect(await calls(collector)).toBe(expected);
  }
});

test("a turn's start that its end overtook does not open the turn again", async () => {
  const { post, session } = await startCollector();
  const start = [{ type: 'turn_started', session: 's' }];
  await post([{ type: 'turn_ended', session: 's' }], `stream=a&offset=${jsonLines(start).length}`);
  await post(start, 'stream=a&offset=0');
  expect((await session('s'))?.status).toBe('idle');
});

test.each(['', `&format=native&run={"started_at":1}`])(
  'offsets and gaps outlast 2,000 other streams and a restart, with the query "%s"',
  async (query) => {
    const first = await startCollector();
    await first.post([call], `stream=a&offset=${SIZE}${query}`);
    const thread = Buffer.from('{"type":"thread.started","thread_id":"t"}');
    for (let i = 0; i <= 2000; i++) first.collector.sources.post(thread, { format: 'codex', stream: `other-${i}` });
    await first.stop();
    const second = await startCollector({ home: first.home });
    await second.post([call], `stream=a&offset=${SIZE}${query}`);
    expect(await calls(second)).toBe(1);
    await second.post([call], `stream=a&offset=0${query}`);
    expect(await calls(second)).toBe(2);
  },
);

test('a body that was refused, or cut in mid-line, counts once it is sent again put right', async () => {
  const collector = await startCollector();
  expect((await collector.post([{ ...call, output: 'many' }], 'stream=a&offset=0')).status).toBe(400);
  const body = jsonLines([call, call]);
  await fetch(`${collector.url}/api/v1/events?stream=a&offset=0`, { method: 'POST', body: body.slice(0, -9) });
  expect(await calls(collector)).toBe(1);
  await collector.post([call, call], 'stream=a&offset=0');
  expect(await calls(collector)).toBe(2);
});

test("a run's output that its exit overtook still counts", async () => {
  const collector = await startCollector();
  const run = { started_at: Date.now() - 1000 };
  const exit = { at: Date.now(), ending: 'completed' };
  await collector.post([call], `format=native&stream=a&offset=${SIZE}&run=${JSON.stringify({ ...run, exit })}`);
  await collector.post([call], `format=native&stream=a&offset=0&run=${JSON.stringify(run)}`);
  expect([await calls(collector), (await collector.session('s'))?.ended]).toEqual([2, true]);
});

test('a sender may skip bytes for ever, and only a post into a forgotten gap is refused', async () => {
  const collector = await startCollector();
  const body = Buffer.from(jsonLines([call]));
  for (let i = 0; i < 1025; i++) {
    collector.collector.sources.post(body, { format: 'native', stream: 'a', offset: (2 * i + 1) * SIZE });
  }
  expect((await collector.post([call], 'stream=a&offset=0')).status).toBe(409);
  expect((await collector.post([call], `stream=a&offset=${2 * SIZE}`)).ok).toBe(true);
  expect(await calls(collector)).toBe(1026);
});
