import { once } from 'node:events';
import { createServer } from 'node:http';
import { buffer } from 'node:stream/consumers';
import { expect, onTestFinished, test, vi } from 'vitest';
import { Backlog, MAX_BACKLOG_BYTES } from '../../src/cli/run/backlog.ts';
import { startCollector } from '../support/collector.ts';
import { until } from '../support/until.ts';
import { PRINT, printed, runScript, TURN } from './support.ts';

const CALL = [{ type: 'model_call', session: 'job', output: 5 }];

async function listen(handler) {
  const server = createServer(handler).listen(0, '127.0.0.1');
  await once(server, 'listening');
  const close = () => void server.close().closeAllConnections();
  onTestFinished(close);
  return { url: `http://127.0.0.1:${server.address().port}`, close };
}

test.each([
  ['down', undefined],
  ['hung', () => {}],
  ['answering 503', (_request, response) => response.writeHead(503).end()],
])('the output and exit code get through with the collector %s', async (_state, handler) => {
  const { url, close } = await listen(handler);
  if (!handler) close();
  const { code, stdout, stderr } = await runScript(url, `yes '{"type":"x"}' | head -n 200000; exit 4`).finished;
  expect([code, stdout.length]).toEqual([4, 13 * 200_000]);
  expect(stderr).toMatch(/^agent-state-metrics: this run's end was not reported\. .*\n$/);
});

test('a silent job goes on posting, and a signal cuts short its wait for the collector', async () => {
  let quietPosts = 0;
  const { url, close } = await listen((request, response) => {
    request.resume();
    quietPosts++;
    response.end('{"named":true}');
  });
  const job = runScript(url, 'read line; echo over', [], ['--job', 'nightly']);
  await vi.waitFor(() => expect(quietPosts).toBe(2), 20_000);
  close();
  job.child.stdin.end();
  await printed(job, 'over');
  // By then it has seen the command exit.
  setTimeout(() => job.child.kill('SIGTERM'), 1500);
  const { code, stderr } = await job.finished;
  expect([code, stderr]).toEqual([0, expect.stringContaining('not reported')]);
}, 28_000);

test('a post whose answer is lost counts once', async () => {
  const collector = await startCollector();
  let posts = 0;
  const { url } = await listen(async (request, response) => {
    const answer = await fetch(collector.url + request.url, { method: 'POST', body: await buffer(request) });
    if (posts++ % 2 === 0) response.writeHead(503).end();
    else response.end(await answer.text());
  });
  await runScript(url, PRINT, [...TURN, ...CALL, ...CALL]).finished;
  const metrics = await collector.metrics();
  expect([metrics.sum('model_calls_total'), metrics.sum('agent_turns_total')]).toEqual([2, 1]);
});

test('what is printed while the collector restarts arrives afterwards', async () => {
  const first = await startCollector();
  const run = runScript(first.url, `${PRINT}; read go; ${PRINT}; echo again; read end`, CALL);
  await until(async () => expect((await first.metrics()).sum('model_calls_total')).toBe(1));
  await first.stop();
  run.child.stdin.write('\n');
  await printed(run, 'again');
  const second = await startCollector({ home: first.home, config: { listen: new URL(first.url).host } });
  run.child.stdin.end('\n');
  expect(await run.finished).toMatchObject({ code: 0, stderr: '' });
  expect((await second.metrics()).sum('model_calls_total')).toBe(2);
  expect(await second.sessions()).toMatchObject([{ id: 'job', status: 'idle', ended: true }]);
});

test('a full backlog keeps its first and latest records, at their true offsets', () => {
  const backlog = new Backlog();
  for (let i = 0; i < 100; i++) backlog.add(Buffer.alloc(2 ** 20 - 1, i), 0);
  const { batches } = backlog;
  expect(batches.reduce((sum, { buffer }) => sum + buffer.length, 0)).toBeLessThanOrEqual(MAX_BACKLOG_BYTES);
  expect([batches[0].offset, batches.at(-1).offset, backlog.hasGaps]).toEqual([0, 99 * 2 ** 20, true]);
});

test.each([
  ['stream=s&run=nonsense', 'run: not valid JSON.'],
  ['stream=s&run={}', 'started_at'],
  ['run={"started_at":1}', 'expected a stream'],
])('the report in %s is refused', async (query, error) => {
  const response = await (await startCollector()).post([], query);
  expect([response.status, await response.text()]).toEqual([400, expect.stringContaining(error)]);
});
