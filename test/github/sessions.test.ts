import { join } from 'node:path';
import { expect, test, vi } from 'vitest';
import { startCollector } from '../support/collector.ts';
import { append, scratchFolder } from '../support/files.ts';
import { repo, watching } from './support.ts';

const turn = (type) => [{ type: `turn_${type}`, session: 's' }];

test('a session goes from working to stalled, working, ready and idle with its pull request', async () => {
  const { gh, post, link, poll, status } = await watching();
  await post(turn('started'));
  await link(gh.setPull({ repo, number: 7, checks: 'FAILURE' }));
  expect(await poll()).toEqual([200, 200]);
  expect(await status()).toBe('working');
  await post(turn('ended'));
  expect(await status()).toBe('unfinished_pr');
  await post(turn('started'));
  expect(await status()).toBe('working');

  gh.setPull({ repo, number: 7, checks: 'SUCCESS', mergeStateStatus: 'CLEAN' });
  expect(await poll()).toEqual([200, 304]);
  await post(turn('ended'));
  expect(await status()).toBe('ready');

  gh.setPull({ repo, number: 7, state: 'MERGED' });
  expect(await poll()).toEqual([200]);
  expect(await status()).toBe('idle');
  expect(await poll()).toEqual([]);
});

test('the status follows the raw facts, and one query reads every pull request', async () => {
  const cases = [
    ['unfinished_pr', { reviewDecision: 'APPROVED', mergeable: 'CONFLICTING' }],
    ['unfinished_pr', { isDraft: true }],
    ['unfinished_pr', { checks: 'ERROR' }],
    ['unfinished_pr', { reviewDecision: 'CHANGES_REQUESTED', checks: 'SUCCESS' }],
    ['idle', { mergeable: 'UNKNOWN', mergeStateStatus: 'UNKNOWN' }],
    ['idle', { checks: 'PENDING' }],
    ['idle', { state: 'CLOSED', checks: 'FAILURE' }],
    ['ready', { reviewDecision: 'REVIEW_REQUIRED' }],
    ['ready', { mergeStateStatus: 'HAS_HOOKS' }],
  ];
  const { gh, link, poll, status } = await watching();
  for (const [i, [, facts]] of cases.entries()) await link(gh.setPull({ repo, number: i + 1, ...facts }), `s${i}`);
  await poll();
  expect(await Promise.all(cases.map((_, i) => status(`s${i}`)))).toEqual(cases.map(([expected]) => expected));
  expect(gh.requests.filter(({ method }) => method === 'POST')).toHaveLength(1);
});

test.each([
  ['a new commit has no checks yet', { checks: 'FAILURE' }, { checks: null, head_sha: 'new' }],
  ['a request for changes is dismissed', { reviewDecision: 'CHANGES_REQUESTED' }, { reviewDecision: null }],
  ['a new commit may have ended a conflict', { mergeable: 'CONFLICTING' }, { mergeable: 'UNKNOWN', head_sha: 'new' }],
])('a stall ends when %s', async (_, before, after) => {
  const { gh, link, poll, status } = await watching();
  await link(gh.setPull({ repo, number: 7, ...before }));
  await poll();
  expect(await status()).toBe('unfinished_pr');
  gh.setPull({ repo, number: 7, ...after });
  await poll();
  expect(await status()).not.toBe('unfinished_pr');
});

test('a conflict outlasts one poll in which GitHub works it out again, but not two', async () => {
  const { gh, link, poll, status } = await watching();
  await link(gh.setPull({ repo, number: 7, mergeable: 'CONFLICTING' }));
  await poll();
  gh.setPull({ repo, number: 7, mergeable: 'UNKNOWN' });
  await poll();
  expect(await status()).toBe('unfinished_pr');
  await poll();
  expect(await status()).toBe('idle');
});

test('a pull request that is reopened counts again', async () => {
  const { gh, link, poll, status } = await watching();
  await link(gh.setPull({ repo, number: 7, state: 'CLOSED', checks: 'FAILURE' }));
  expect([await poll(), await poll(), await status()]).toEqual([[200], [200], 'idle']);
  gh.setPull({ repo, number: 7, state: 'OPEN' });
  await poll();
  expect(await status()).toBe('unfinished_pr');
});

test('sessions share a read, and facts that have not changed are not posted again', async () => {
  const { gh, link, poll, collector } = await watching();
  const url = gh.setPull({ repo, number: 7, checks: 'SUCCESS' });
  await link(url, 'a');
  await link(url.replace('acme', 'Acme'), 'b');
  const post = vi.spyOn(collector.ledger, 'post');
  expect([await poll(), await poll(1), await poll(1)]).toEqual([[200, 200], [], [200, 304]]);
  expect(post.mock.calls.map(([{ events }]) => events.length)).toEqual([2]);
});

function checkout(...remotes) {
  const cwd = scratchFolder();
  const sections = remotes.map((url, i) => `[remote "r${i}"]\r\n\turl = ${url}\r\n`);
  append(join(cwd, '.git/config'), `[core]\r\n\tbare = false\r\n${sections.join('')}`);
  return cwd;
}

test("a branch binds its pull request, from the session's own fork and not from a stranger's", async () => {
  const { gh, post, poll, session } = await watching({ standIn: { pageSize: 1 } });
  gh.setPull({ repo, number: 6, branch: 'fix"}', from: 'stranger/app' });
  const url = gh.setPull({ repo, number: 7, branch: 'fix"}', from: 'me/app', checks: 'FAILURE' });
  const cwd = checkout('git@127.0.0.1:me/app.git', `${gh.url}/acme/app`);
  await post([{ type: 'session_started', session: 's', cwd, branch: 'fix"}' }]);
  await poll();
  expect((await session('s')).pull_requests).toMatchObject([{ url, bucket: 'unfinished' }]);
  expect(await poll()).toEqual([200, 304]);
});

test('the default branch binds nothing, and is asked about once', async () => {
  const { gh, post, poll, session } = await watching();
  gh.setPull({ repo, number: 7, branch: 'main' });
  const cwd = checkout('ssh://git@127.0.0.1:22/acme/app.git');
  await post([{ type: 'session_started', session: 's', cwd, branch: 'main' }]);
  expect([await poll(), await poll()]).toEqual([[200], []]);
  expect((await session('s')).pull_requests).toEqual([]);
});

test('nothing is asked when nothing is watched, and other hosts and impossible addresses are nothing', async () => {
  const { gh, post, link, poll } = await watching();
  await post([{ type: 'session_started', session: 't', cwd: checkout('git@localhost:acme/app.git'), branch: 'fix' }]);
  await link(`${gh.url.replace('127.0.0.1', 'localhost')}/acme/app/pull/7`);
  await link(`${gh.url}/../app/pull/7`);
  await link(`${gh.url}/acme/app/pull/99999999999`);
  await poll();
  expect(gh.requests).toEqual([]);
});

test('a link to nothing is logged once, and harms neither the probe nor other sessions', async () => {
  const { gh, link, poll, status, success, logs } = await watching();
  await link(`${gh.url}/acme/gone/pull/1`, 'lost');
  await link(gh.setPull({ repo, number: 7, isDraft: true }));
  await poll();
  await poll();
  expect([await status(), await status('lost'), await success()]).toEqual(['unfinished_pr', 'idle', 1]);
  expect(logs.filter(({ cause }) => cause?.includes('acme/gone#1'))).toHaveLength(1);
});

test('with no github section there is no probe', async () => {
  const { collector, metrics } = await startCollector();
  expect(collector.ci).toBeUndefined();
  expect((await metrics()).find('agent_exporter_probe_success', { probe: 'github' })).toEqual([]);
});
