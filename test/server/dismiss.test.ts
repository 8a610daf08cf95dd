import { once } from 'node:events';
import { expect, test } from 'vitest';
import { runCli, spawnCollector } from '../support/cli.ts';
import { startCollector, testClock } from '../support/collector.ts';

const turn = (session: string, agent?: string) => ({ type: 'turn_started', session, agent });
const dismiss = (url: string, id: string, query = '') =>
  fetch(`${url}/api/v1/sessions/${encodeURIComponent(id)}/dismiss${query}`, { method: 'POST' });

test('a dismissed stall stays idle when it beats or is killed, and new work revives it', async () => {
  const clock = testClock();
  const { url, post, session, metrics } = await startCollector({ clock });
  await post([turn('ci/job 1')]);
  clock.advance(11 * 60_000);
  expect(await session('ci/job 1')).toMatchObject({ stall_reason: 'hung' });
  expect((await dismiss(url, 'ci/')).status).toBe(200);
  expect((await metrics()).find('agent_session_stall_info')).toEqual([]);
  for (const [event, status] of [
    [{ type: 'heartbeat' }, 'idle'],
    [{ type: 'session_ended', killed: true }, 'idle'],
    [{ type: 'turn_started' }, 'working'],
  ]) {
    clock.advance(1000);
    await post([{ ...event, session: 'ci/job 1' }]);
    expect(await session('ci/job 1')).toMatchObject({ status });
  }
});

test('a dismissal survives a crash straight after its answer', async () => {
  const first = await spawnCollector();
  await first.post([{ type: 'input_requested', session: 'asking' }]);
  await dismiss(first.url, 'asking');
  first.child.kill('SIGKILL');
  await once(first.child, 'close');
  const second = await spawnCollector([], { home: first.home });
  expect(await second.session('asking')).toMatchObject({ status: 'idle' });
});

test('the command takes an id, a unique prefix or an agent, and explains any other', async () => {
  const { url, post, sessions } = await startCollector();
  await post([turn('job'), turn('job-2'), turn('twin', 'a'), turn('twin', 'b')]);
  const cli = (...args: string[]) => runCli(['dismiss', '--url', url, ...args]);
  const [exact, chosen, ambiguous, unknown] = await Promise.all([
    cli('job'),
    cli('--agent', 'b', 'tw'),
    cli('twin'),
    cli('nope'),
  ]);
  expect(exact).toMatchObject({ code: 0, stdout: expect.stringContaining('Dismissed job (native)') });
  expect(chosen.code).toBe(0);
  expect(ambiguous).toMatchObject({ code: 1, stderr: expect.stringContaining('twin (a), twin (b)') });
  expect(unknown).toMatchObject({ code: 1, stderr: expect.stringContaining('No listed session') });
  const idle = (await sessions()).filter(({ status }) => status === 'idle');
  expect(idle.map(({ id, agent }) => `${id} ${agent}`).sort()).toEqual(['job native', 'twin b']);
});
