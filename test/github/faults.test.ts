import { chmodSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { expect, test } from 'vitest';
import { loadConfig } from '../../src/config/load.ts';
import { apiBases } from '../../src/probes/github/connection.ts';
import { findToken } from '../../src/probes/github/token.ts';
import { append, scratchFolder } from '../support/files.ts';
import { startGitHub } from '../support/github.ts';
import { QUEUED, repo, SEEN, watching } from './support.ts';

const errors = (...list) => ({ status: 200, body: { data: null, errors: list } });
const sectionOf = (github) => loadConfig(undefined, { github }).github;

async function stalledOnCi(options = {}) {
  const world = await watching(options);
  world.gh.setRun({ repo, id: 70, head_sha: 'sha-7', jobs: [{ id: 1 }] });
  await world.link(world.gh.setPull({ repo, number: 7, checks: 'FAILURE' }));
  await world.poll();
  return world;
}

test.each([
  ['a refused token', { status: 401 }, [401]],
  ['a 403', { status: 403, body: { message: 'Resource not accessible' } }, [403]],
  ['a 429', { status: 429 }, [429]],
  ['a 500 for the jobs alone', { status: 500, path: /jobs/ }, [200, 304, 500]],
  ['access that was taken away', { status: 404, path: /runs/ }, [200, 404]],
  ['GraphQL errors under status 200', errors({ message: 'Something went wrong' }), [200]],
  ['a GraphQL limit under status 200', errors({ type: 'RATE_LIMITED' }), [200]],
  ["a proxy's page", { status: 200, body: '<html>' }, [200]],
  ['a list that is none', { status: 200, body: {}, path: /runs/ }, [200, 200]],
  ['a cut connection', {}, [undefined]],
])('%s changes nothing, and the next good poll catches up', async (_, fault, statuses) => {
  const { gh, poll, metrics, status, success, clock, ci } = await stalledOnCi();
  const lastGood = clock() / 1000;
  gh.setFault(fault);
  expect(await poll()).toEqual(statuses);
  const { value } = await metrics();
  expect([await status(), await success(), value(SEEN)]).toEqual(['unfinished_pr', 0, lastGood]);
  expect(value('agent_exporter_probe_last_success_timestamp_seconds', { probe: 'github' })).toBe(lastGood);
  expect(ci.latest({ repo, pr: 7 }).isStale).toBe(true);

  gh.setFault();
  gh.setRun({ repo, id: 70, status: 'completed' });
  await poll();
  expect([await success(), (await metrics()).find(QUEUED)]).toEqual([1, []]);
});

test('a dead server changes nothing', async () => {
  const { gh, poll, metrics, status, success, logs } = await stalledOnCi();
  await gh.stop();
  await poll(30);
  expect([await status(), await success(), (await metrics()).find(QUEUED).length]).toEqual(['unfinished_pr', 0, 1]);
  expect(logs.find(({ probe }) => probe === 'github').cause).toContain('cannot reach GitHub');
});

test('checks that GraphQL failed to read are not taken for no checks', async () => {
  const { gh, poll, status } = await stalledOnCi();
  const facts = { number: 7, state: 'OPEN', isDraft: false, headRefOid: 'sha-7', reviewDecision: null };
  const pullRequest = { ...facts, mergeable: 'MERGEABLE', mergeStateStatus: 'CLEAN', statusCheckRollup: null };
  const failed = { type: 'FORBIDDEN', path: ['q0', 'pullRequest', 'statusCheckRollup'] };
  gh.setFault({ status: 200, body: { data: { q0: { pullRequest } }, errors: [failed] } });
  await poll();
  expect(await status()).toBe('unfinished_pr');
});

/** GitHub's clock is years from ours, which must not matter. */
const spent = {
  date: new Date(1e12).toUTCString(),
  'x-ratelimit-remaining': '0',
  'x-ratelimit-reset': `${1e9 + 300}`,
};

test.each([
  ['a spent allowance', { status: 403, headers: spent }],
  ['RATE_LIMIT under status 200', { ...errors({ type: 'RATE_LIMIT' }), headers: spent }],
  ['RATE_LIMITED under status 200', { ...errors({ type: 'RATE_LIMITED' }), headers: spent }],
  ['an unknown error with nothing remaining', { ...errors({ type: 'NEW' }), headers: spent }],
  ['a secondary limit', { status: 403, headers: { 'retry-after': '300' }, body: { message: 'secondary rate limit' } }],
  ['a Retry-After under status 200', { ...errors({ type: 'RATE_LIMIT' }), headers: { 'retry-after': '300' } }],
  ['a Retry-After that ends before the reset', { status: 429, headers: { ...spent, 'retry-after': '1' } }],
  ['a 429 with Retry-After', { status: 429, headers: { 'retry-after': '300' } }],
])('after %s, nothing is sent until the time that GitHub named', async (_, fault) => {
  const { gh, poll, success } = await stalledOnCi();
  gh.setFault(fault);
  expect([(await poll()).length, await success()]).toEqual([1, 0]);
  gh.setFault();
  expect([await poll(), await poll(), await poll()]).toEqual([[], [], [200, 304, 304]]);
});

test('the answer that takes the last of an allowance counts, and nothing follows it', async () => {
  const { gh, poll, status } = await stalledOnCi();
  gh.setPull({ repo, number: 7, state: 'MERGED' });
  gh.setHeaders(spent);
  expect([await poll(), await status()]).toEqual([[200], 'idle']);
});

test('no request is sent to be refused', async () => {
  const { gh, poll } = await stalledOnCi();
  gh.setHeaders(spent);
  expect(await poll()).toEqual([200, 304]);
  gh.setHeaders();
  expect([await poll(), await poll(), await poll()]).toEqual([[], [], [200, 304, 304]]);
});

test('while the allowance for GraphQL is spent, runs are still read', async () => {
  const { gh, poll, metrics, clock, logs } = await stalledOnCi({ github: { repositories: [repo] } });
  gh.setFault({ ...errors({ type: 'RATE_LIMIT' }), headers: spent, path: /graphql/ });
  await poll();
  expect(await poll()).toEqual(Array(6).fill(304));
  expect((await metrics()).value(SEEN)).toBe(clock() / 1000);
  expect(logs.findLast(({ probe }) => probe === 'github').cause).toContain('rate limit for GraphQL');
});

test('while the allowance for REST is spent, pull requests are still read', async () => {
  const { gh, poll, status } = await stalledOnCi();
  gh.setFault({ status: 403, headers: spent, path: /runs/ });
  await poll();
  gh.setPull({ repo, number: 7, checks: 'SUCCESS', mergeStateStatus: 'CLEAN' });
  expect([await poll(), await status()]).toEqual([[200], 'ready']);
});

test('the limit for a refused token does not hold back the next', async () => {
  const { gh, poll } = await stalledOnCi();
  gh.setFault({ status: 401, headers: spent });
  await poll();
  gh.setFault();
  expect(await poll()).toEqual([200, 304, 304]);
});

test.each([
  ['a 429', { status: 429 }],
  ['RATE_LIMIT', errors({ type: 'RATE_LIMIT' })],
  ['a secondary limit', { status: 403, body: { message: 'You have exceeded a secondary rate limit.' } }],
  ['a reset that is past', { status: 403, headers: { ...spent, 'x-ratelimit-reset': '1' } }],
])('%s, which names no time to come, is met with longer and longer pauses', async (_, fault) => {
  const { gh, poll } = await stalledOnCi();
  gh.setFault(fault);
  const counts = [];
  for (let i = 0; i < 9; i++) counts.push((await poll()).length);
  expect(counts).toEqual([1, 1, 1, 0, 1, 0, 0, 0, 1]);
});

test('polls spread out to keep within the share of the allowance, and a 304 is free', async () => {
  const { gh, poll, success } = await stalledOnCi({ standIn: { hourlyLimit: 100 } });
  for (let minute = 2; minute < 60; minute += 2) await poll();
  expect(gh.requests.filter(({ method }) => method === 'POST')).toHaveLength(9);
  expect(await success()).toBe(1);
});

test('reads stop when the share is used up', async () => {
  const { gh, ci } = await watching({ standIn: { hourlyLimit: 20 } });
  for (const id of [1, 2, 3]) gh.setRun({ repo, id, status: 'completed' });
  await ci.read({ repo, run: 1 });
  await ci.read({ repo, run: 2 });
  await expect(ci.read({ repo, run: 3 })).rejects.toThrow('github.allowance_share');
  expect(gh.requests).toHaveLength(2);
});

test("a redirect is followed on GitHub's own host, and neither it nor a Link to any other", async () => {
  const { gh, ci, poll, success } = await stalledOnCi();
  gh.setFault({ status: 301, headers: { location: '/api/v3/repos/acme/app/actions/runs/70' }, path: /old.*70$/ });
  gh.setRun({ repo, id: 70, status: 'completed' });
  expect((await ci.read({ repo: 'acme/old', run: 70 })).over).toBe('run_finished');

  const other = await startGitHub();
  gh.setFault({ status: 307, headers: { location: `${other.url}/api/graphql` } });
  await poll();
  expect(await success()).toBe(0);
  gh.setFault({
    status: 200,
    headers: { link: `<${other.url}>; rel="next"` },
    body: { workflow_runs: [] },
    path: /page=1$/,
  });
  expect(await poll()).toEqual([200, 200, 200]);
  expect(other.requests).toEqual([]);
});

test('the token stays out of logs and metrics even when it is echoed, and a renewed one is picked up', async () => {
  const { gh, poll, logs, metrics, success } = await stalledOnCi();
  gh.setFault({ status: 401, body: { message: `Bad credentials: ${gh.token}` } });
  await poll();
  expect(JSON.stringify(logs) + (await metrics()).text).not.toContain(gh.token);
  gh.setFault();
  writeFileSync(gh.config.token_file, 'expired');
  expect(await poll()).toEqual([401]);
  writeFileSync(gh.config.token_file, `\uFEFF${gh.token}\r\n`);
  await poll();
  expect(await success()).toBe(1);
});

test("an Enterprise Server is never sent github.com's token", async () => {
  const env = { GH_TOKEN: 'cloud', PATH: scratchFolder() };
  const { gh, success, logs } = await stalledOnCi({ github: { token_file: undefined }, env });
  expect([gh.requests, await success()]).toEqual([[], 0]);
  expect(logs.find(({ probe }) => probe === 'github').cause).toContain('GH_ENTERPRISE_TOKEN');
});

test('the token comes from the environment, else from gh', async () => {
  const PATH = scratchFolder();
  chmodSync(append(join(PATH, 'gh'), '#!/bin/sh\necho "$1-$2-$4"\n'), 0o755);
  const server = sectionOf({ url: 'https://git.example' });
  expect(await findToken(sectionOf({}), { PATH, GITHUB_TOKEN: 'a' })).toBe('a');
  expect(await findToken(server, { PATH, GH_ENTERPRISE_TOKEN: 'b' })).toBe('b');
  expect(await findToken(server, { PATH })).toBe('auth-token-git.example');
});

test.each([
  [{}, 'https://api.github.com', 'https://api.github.com'],
  [{ url: 'https://acme.ghe.com' }, 'https://api.acme.ghe.com', 'https://api.acme.ghe.com'],
  [{ url: 'https://git.example/' }, 'https://git.example/api/v3', 'https://git.example/api'],
  [{ api_url: 'https://proxy.example/gh' }, 'https://proxy.example/gh', 'https://proxy.example/gh'],
])('the API of %j is at %s', (github, rest, graphql) => {
  expect(apiBases(sectionOf(github))).toEqual({ rest, graphql });
});

test.each([
  [{ repositories: ['acme'] }, 'OWNER/NAME'],
  [{ url: 'https://me:secret@git.example' }, 'no credentials'],
  [{ allowance_share: 10 }, 'up to 1'],
  [{ poll_interval: '0s' }, 'at least 100ms'],
])('%j is refused', (github, message) => {
  expect(() => sectionOf(github)).toThrow(message);
});
