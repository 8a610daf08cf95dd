import { expect, test } from 'vitest';
import { UnknownTarget } from '../../src/probes/github/ci.ts';
import { HELD, MINUTE, QUEUED, repo, SEEN, watching } from './support.ts';

const held = { repo, status: 'completed', conclusion: 'action_required' };
const configured = { github: { repositories: [repo] } };

test('waiting jobs are exported across pages with their own state, and once however they are watched', async () => {
  const { gh, link, poll, metrics, clock } = await watching({ ...configured, standIn: { pageSize: 2 } });
  const created_at = clock() - 27 * MINUTE;
  const jobs = [
    { id: 1, status: 'in_progress', runner_name: 'big' },
    { id: 2, runner_name: 'big' },
    { id: 3, status: 'waiting' },
    { id: 4, status: 'pending' },
    { id: 5, name: 'test "all"', created_at, runner_name: '', runner_id: 0 },
  ];
  gh.setRun({ repo, id: 70, head_sha: 'sha-7', status: 'in_progress', jobs });
  await link(gh.setPull({ repo, number: 7 }));
  await poll();
  const { find, value } = await metrics();
  expect(
    find(QUEUED)
      .map(({ labels }) => `${labels.job_id} ${labels.state}`)
      .sort(),
  ).toEqual(['3 waiting', '4 pending', '5 queued']);
  expect(value(QUEUED, { repo, run: '70', job_name: 'test "all"' })).toBe(created_at / 1000);
  // One query, then the commit's runs, three pages of jobs and the repository's five lists.
  expect(await poll()).toEqual([200, ...Array(9).fill(304)]);
  expect((await metrics()).value(SEEN, { job_id: '5' })).toBe(clock() / 1000);

  gh.setRun({ repo, id: 70, status: 'completed', conclusion: 'success' });
  await poll();
  expect((await metrics()).find(QUEUED)).toEqual([]);
});

test("a held run is matched by its commit, though the pull request's other checks are green", async () => {
  const { gh, link, poll, metrics } = await watching();
  gh.setRun({ ...held, id: 69, head_sha: 'older' });
  gh.setRun({ ...held, id: 70, head_sha: 'sha-7' });
  await link(gh.setPull({ repo, number: 7, checks: 'SUCCESS' }));
  expect(await poll()).toEqual([200, 200]);
  expect((await metrics()).find(HELD)).toMatchObject([{ labels: { repo, run: '70' }, value: 1 }]);
});

test("a repository's held runs count only while their pull requests are open", async () => {
  const { gh, poll, metrics } = await watching({ ...configured, standIn: { pageSize: 1 } });
  for (const [number, state] of [
    [1, 'CLOSED'],
    [2, 'OPEN'],
    [3, 'OPEN'],
  ]) {
    gh.setPull({ repo, number, state });
    gh.setRun({ ...held, id: number, head_sha: `sha-${number}` });
  }
  await poll();
  expect((await metrics()).find(HELD).map(({ labels }) => labels.run)).toEqual(['2', '3']);
});

test('a job with no time of creation is aged from first sight, through a restart in an outage', async () => {
  const first = await watching(configured);
  const { gh, clock, home } = first;
  gh.setRun({ repo, id: 70, jobs: [{ id: 1, created_at: '' }] });
  await first.poll();
  const sight = clock() / 1000;
  await first.stop();
  gh.setFault({ status: 503 });
  const second = await watching({ ...configured, gh, clock, home });
  await second.poll();
  expect((await second.metrics()).value(SEEN)).toBe(sight);
  gh.setFault();
  await second.poll();
  const { value } = await second.metrics();
  expect([value(QUEUED), value(SEEN)]).toEqual([sight, clock() / 1000]);
});

test('time held by an environment is not time without a runner', async () => {
  const { gh, poll, metrics, clock } = await watching(configured);
  const job = { id: 1, created_at: clock() - 60 * MINUTE };
  gh.setRun({ repo, id: 70, status: 'waiting', jobs: [{ ...job, status: 'waiting' }] });
  await poll();
  gh.setRun({ repo, id: 70, status: 'queued', jobs: [job] });
  await poll();
  expect((await metrics()).value(QUEUED, { state: 'queued' })).toBe(clock() / 1000);
});

test('a watched run is polled until it is let go, and is over only when it has really finished', async () => {
  const { gh, ci, poll } = await watching();
  const target = { repo, run: 70 };
  gh.setRun({ ...held, id: 70 });
  const [reading, again] = await Promise.all([ci.read(target), ci.read(target)]);
  expect(reading).toMatchObject({ over: undefined, held: [{ url: `${gh.url}/acme/app/actions/runs/70` }] });
  expect([again, gh.requests.length]).toEqual([reading, 1]);

  const targets = [target];
  ci.watch(() => targets);
  gh.setRun({ repo, id: 70, conclusion: 'success' });
  await poll();
  expect(ci.latest(target)).toMatchObject({ over: 'run_finished', held: [], isStale: false });
  targets.pop();
  expect([await poll(), ci.latest(target)]).toEqual([[], undefined]);
});

test('what GitHub does not have is unknown, and a failure to ask is not', async () => {
  const { gh, ci } = await watching();
  gh.setPull({ repo, number: 7, state: 'CLOSED' });
  expect((await ci.read({ repo, pr: 7 })).over).toBe('closed');
  for (const target of [
    { repo, pr: 8 },
    { repo, run: 8 },
    { repo: 'acme/gone', pr: 7 },
    { repo: 'a/..', run: 1 },
  ]) {
    await expect(ci.read(target)).rejects.toThrow(UnknownTarget);
  }
  gh.setFault({ status: 502 });
  await expect(ci.read({ repo, pr: 8 })).rejects.toMatchObject({
    name: 'Error',
    message: expect.stringContaining('502'),
  });
});
