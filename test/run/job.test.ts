import { describe, expect, test } from 'vitest';
import { jobLink } from '../../src/events/link.ts';
import { runCli } from '../support/cli.ts';
import { startCollector, testClock } from '../support/collector.ts';
import { scratchFolder } from '../support/files.ts';
import { until } from '../support/until.ts';
import { ALICE, BOB, canBeOthers, fetchAs } from '../support/users.ts';
import { PRINT, printed, runScript, TURN } from './support.ts';

const MINUTE = 60_000;
const JOB = ['--job', 'nightly'];
const LINK = 'https://ci.example/acme/shop/actions/runs/7';
const TIMED_OUT = { status: 'stalled', stall_reason: 'failed', cause: 'job_timed_out' };
const whyOf = async ({ url }, id: string) => (await (await fetch(`${url}/api/v1/sessions/${id}`)).json()).why;

describe('--link', () => {
  test('reaches the session and the metric that alerts read, until a run that has none', async () => {
    const collector = await startCollector();
    await runScript(collector.url, `${PRINT}; exit 1`, TURN, ['--link', LINK]).finished;
    expect(await collector.session('job')).toMatchObject({ link: LINK, job_url: LINK });
    expect((await collector.metrics()).sum('agent_session_link_info', { url: LINK })).toBe(1);
    await runScript(collector.url, `${PRINT}; exit 1`, TURN).finished;
    expect(JSON.stringify(await collector.session('job'))).not.toContain(LINK);
  });

  test.each([
    'javascript:alert(1)',
    'ftp://ci.example/',
    'ci.example/7',
    'https://me:hunter2@ci.example/',
    'https://hunter2@ci.example/',
    'https://ci.example/a\nb',
    '',
  ])('refuses %j before the agent starts, and does not repeat it', async (link) => {
    const { code, stdout, stderr } = await runCli(['run', '--url', '127.0.0.1:1', '--link', link, '--', 'echo', 'ran']);
    expect([code, stdout]).toEqual([1, '']);
    expect(stderr).toContain('--link: expected an http or https address');
    expect(stderr).not.toContain('hunter2');
  });

  test('loses parameters that could be secret, with a warning', async () => {
    const collector = await startCollector();
    const { stderr } = await runScript(collector.url, PRINT, TURN, ['--link', `${LINK}?buildId=7&sig=hunter2`])
      .finished;
    expect(stderr).toContain('were left out');
    expect((await collector.session('job')).link).toBe(`${LINK}?buildId=7`);
  });

  test('keeps no markup', () => {
    expect(jobLink('https://ci.example/<b>|{{x}}"`$(y)')).toMatch(/^https:\/\/ci\.example\/[\w%]+$/);
    expect(jobLink('https://a"b/')).toBeUndefined();
  });

  test('is checked by the collector too', async () => {
    const run = JSON.stringify({ started_at: 1, link: 'javascript:alert(1)' });
    const response = await (await startCollector()).post([], String(new URLSearchParams({ stream: 's', run })));
    expect([response.status, (await response.json()).error]).toEqual([400, expect.stringContaining('"link"')]);
  });
});

describe('how a job ends', () => {
  test.each([
    ['exit 0', 0, { status: 'idle' }, 'has ended'],
    ['exit 3', 3, { status: 'stalled', stall_reason: 'failed' }, 'failed, with exit code 3'],
    ['timeout 0.1 sleep 9', 124, TIMED_OUT, 'timed out, or was cancelled, with exit code 124'],
    ['kill -TERM $$', 143, TIMED_OUT, 'timed out'],
    ['kill -KILL $$', 137, { status: 'stalled', stall_reason: 'died' }, 'killed, with exit code 137'],
    ['kill -HUP $$', 129, { status: 'idle' }, 'has ended'],
  ])('%s', async (script, exit_code, verdict, summary) => {
    const collector = await startCollector();
    await runScript(collector.url, `${PRINT}; ${script}`, TURN, JOB).finished;
    const session = await collector.session('job');
    expect(session).toMatchObject({ ...verdict, exit_code, job: 'nightly' });
    expect(session.cause).toBe(verdict.cause);
    expect((await whyOf(collector, 'job')).summary).toContain(summary);
    expect((await collector.metrics()).sum('agent_session_exit_code')).toBe(exit_code);
  });

  test.each(['SIGTERM', 'SIGINT'])('%s is a timeout, even if the agent then exits 0', async (signal) => {
    const collector = await startCollector();
    const job = runScript(collector.url, `trap 'exit 0' TERM INT; ${PRINT}; while :; do sleep 0.05; done`, TURN, JOB);
    await printed(job, 'turn_started');
    job.child.kill(signal);
    expect((await job.finished).code).toBe(0);
    expect(await collector.session('job')).toMatchObject({ ...TIMED_OUT, exit_code: 0 });
  });

  test.each(['SIGTERM', 'SIGINT'])('%s and then SIGKILL is a timeout, though no exit is reported', async (signal) => {
    const clock = testClock(Date.now() + 5000);
    const collector = await startCollector({ clock });
    const job = runScript(collector.url, `trap '' TERM INT; ${PRINT}; exec sleep 30`, TURN, JOB);
    await printed(job, 'turn_started');
    job.child.kill(signal);
    await until(async () => expect(await collector.session('job')).toMatchObject(TIMED_OUT));
    job.child.kill('SIGKILL');
    await job.finished;
    clock.advance(20 * MINUTE);
    expect(await collector.session('job')).toMatchObject(TIMED_OUT);
  });

  test('without --job, a cancelled run is idle, 124 is a plain failure and no code is kept', async () => {
    const collector = await startCollector();
    await runScript(collector.url, 'kill -TERM $$', [], ['--session', 'a']).finished;
    await runScript(collector.url, 'exit 124', [], ['--session', 'b']).finished;
    const sessions = (await collector.sessions()).map((s) => [s.id, s.status, s.cause, s.exit_code]).sort();
    expect(sessions).toEqual([
      ['a', 'idle', undefined, undefined],
      ['b', 'stalled', undefined, undefined],
    ]);
  });
});

/** A collector, and runs on another host that post to it as `run` does. */
async function fleet(config = {}) {
  const [clock, home] = [testClock(), scratchFolder()];
  const start = clock() - 60 * MINUTE;
  let collector = await startCollector({ clock, home, config });
  const queryOf = (id: string, minute: number, code?: number, { key = 'nightly', aheadMs = 0, ...more } = {}) => {
    const exit = code === undefined ? undefined : { at: clock(), ending: code ? 'failed' : 'completed', code };
    const job = { key, sent_at: clock() + aheadMs };
    const run = { session: id, started_at: start + minute * MINUTE + aheadMs, prose: true, job, exit, ...more };
    return String(new URLSearchParams({ stream: id, run: JSON.stringify(run) }));
  };
  return {
    clock,
    queryOf,
    collector: () => collector,
    report: async (...args: Parameters<typeof queryOf>) =>
      expect((await collector.post([], queryOf(...args))).status).toBe(200),
    stalled: async () =>
      (await collector.sessions()).flatMap(({ id, status }) => (status === 'stalled' ? id : [])).sort(),
    async restart(downMs = 0) {
      await collector.stop();
      clock.advance(downMs);
      collector = await startCollector({ clock, home, config });
    },
  };
}

describe('a later success', () => {
  test('resolves the failure of a real run', async () => {
    const collector = await startCollector();
    await runScript(collector.url, 'exit 2', [], [...JOB, '--session', 'a']).finished;
    expect((await collector.session('a')).status).toBe('stalled');
    await runScript(collector.url, 'exit 0', [], JOB).finished;
    expect(await collector.session('a')).toMatchObject({ status: 'idle', exit_code: 2 });
    expect((await whyOf(collector, 'a')).summary).toContain('a later run has succeeded');
  });

  const RUNS = { a: [1, 1], b: [2, 0], c: [3, 1] };
  test.each(['abc', 'acb', 'bac', 'bca', 'cab', 'cba'])(
    'resolves only what started before it, in the order %s, over restarts',
    async (order) => {
      const { report, stalled, restart } = await fleet();
      for (const id of order) {
        await report(id, ...RUNS[id]);
        await restart();
      }
      expect(await stalled()).toEqual(['c']);
    },
  );

  test('is not undone by an earlier success that arrives after it', async () => {
    const { report, stalled } = await fleet();
    await report('c', 3, 0);
    await report('a', 1, 0);
    await report('b', 2, 1);
    expect(await stalled()).toEqual([]);
  });

  test.each([
    ['another key', 2, { key: 'weekly' }],
    ['another user', 2, { user: 'bob' }],
    ['an earlier run on a host whose clock is ahead', 0, { aheadMs: 30 * MINUTE }],
    ['an earlier run of the same session', 0, { session: 'a' }],
    ['a run that was cancelled', 2, { exit: { at: 1, ending: 'interrupted', code: 0 } }],
  ])('is not that of %s', async (_name, minute, more) => {
    const { report, stalled } = await fleet();
    await report('a', 1, 1);
    await report('b', minute, 0, more);
    expect(await stalled()).toEqual(['a']);
  });

  test.runIf(canBeOthers)('is not that of another user of the host, whatever name they give', async () => {
    const { collector, queryOf, stalled } = await fleet({ homes: [`${scratchFolder()}/*`] });
    const post = (uid: number, query: string) =>
      fetchAs(uid, `${collector().url}/api/v1/events?${query}`, { method: 'POST' });
    await post(ALICE, queryOf('a', 1, 1, { user: 'alice' }));
    expect((await post(BOB, queryOf('b', 2, 0, { user: 'alice' }))).status).toBe(200);
    expect(await stalled()).toEqual(['a']);
    await post(ALICE, queryOf('c', 3, 0, { user: 'alice' }));
    expect(await stalled()).toEqual([]);
  });
});

describe('a runner that vanishes', () => {
  test('is told from a quiet job, and is resolved by a later success', async () => {
    const { clock, report, stalled, collector } = await fleet();
    for (let i = 0; i < 5; i++) {
      await report('a', 59);
      clock.advance(1.9 * MINUTE);
      expect(await stalled()).toEqual([]);
    }
    clock.advance(0.2 * MINUTE);
    expect(await collector().session('a')).toMatchObject({ stall_reason: 'died', cause: 'job_vanished' });
    await report('b', 65, 0);
    expect(await stalled()).toEqual([]);
  });

  test('may only have been cut off', async () => {
    const { clock, report, stalled } = await fleet();
    await report('a', 59);
    clock.advance(3 * MINUTE);
    expect(await stalled()).toEqual(['a']);
    await report('a', 59);
    expect(await stalled()).toEqual([]);
  });

  test('is not inferred from the time that the collector was down', async () => {
    const { report, stalled, restart } = await fleet();
    await report('a', 59);
    await restart(5 * MINUTE);
    expect(await stalled()).toEqual([]);
  });
});
