import { expect, test } from 'vitest';
import { MINUTE, QUEUED, repo, watching } from './support.ts';

const green = { repo, number: 7, checks: 'SUCCESS', reviewDecision: 'APPROVED', mergeStateStatus: 'CLEAN' };
const added = { __typename: 'AddedToMergeQueueEvent' };
const inQueue = (state = 'AWAITING_CHECKS', oid = 'group') => ({
  mergeQueueEntry: { state, headCommit: oid ? { oid } : null },
  timeline: [added],
});
const removed = (reason, ...since) => ({
  mergeQueueEntry: null,
  timeline: [added, { __typename: 'RemovedFromMergeQueueEvent', createdAt: '2026-01-01T10:00:00Z', reason }, ...since],
});

async function linked(options = {}) {
  const world = await watching(options);
  await world.link(world.gh.setPull(green));
  /** Changes the pull request, and gives the status after the next poll. */
  async function after(change) {
    world.gh.setPull({ repo, number: 7, ...change });
    await world.poll();
    return world.status();
  }
  return { ...world, after };
}

test("the jobs of a queued pull request are those of its merge group's commit too", async () => {
  const { gh, after, metrics, clock, ci } = await linked();
  const created_at = clock() - 40 * MINUTE;
  gh.setRun({ repo, id: 70, head_sha: 'sha-7', jobs: [{ id: 1 }] });
  gh.setRun({ repo, id: 71, head_sha: 'group', jobs: [{ id: 2, created_at }] });
  gh.setRun({ repo, id: 72, head_sha: 'rebuilt', jobs: [{ id: 3 }] });
  const jobs = async () =>
    (await metrics())
      .find(QUEUED)
      .map(({ labels }) => labels.job_id)
      .sort();
  await after(inQueue('QUEUED', null));
  expect(await jobs()).toEqual(['1']);
  await after(inQueue());
  expect((await metrics()).value(QUEUED, { job_id: '2' })).toBe(created_at / 1000);
  expect((await ci.read({ repo, pr: 7 })).jobs).toHaveLength(2);
  await after(inQueue('AWAITING_CHECKS', 'rebuilt'));
  expect(await jobs()).toEqual(['1', '3']);
});

test('waiting in the queue is no stall, even with an optional check failing or behind an entry that fails', async () => {
  const { after } = await linked();
  expect(await after({ ...inQueue(), checks: 'FAILURE', reviewDecision: null, mergeStateStatus: 'UNSTABLE' })).toBe(
    'ready',
  );
  expect(await after({ ...green, ...inQueue('UNMERGEABLE') })).toBe('idle');
  expect(await after(inQueue('MERGEABLE'))).toBe('ready');
});

test.each([
  ['failed_checks', 'unfinished_pr'],
  ['checks_timed_out', 'unfinished_pr'],
  ['merge_conflict', 'unfinished_pr'],
  [null, 'unfinished_pr'],
  ['manual', 'ready'],
  ['queue_cleared', 'ready'],
  ['merged', 'ready'],
])('a removal for the reason %s leaves it %s, though it was never seen in the queue', async (reason, expected) => {
  const { after } = await linked();
  expect([await after(removed(reason)), await after({})]).toEqual([expected, expected]);
});

test.each([
  ['it is queued again', inQueue(), 'ready'],
  [
    'a commit is pushed',
    { head_sha: 'new', ...removed('failed_checks', { __typename: 'PullRequestCommit' }) },
    'ready',
  ],
  ['an older commit is pushed', { head_sha: 'new' }, 'ready'],
  ['it is merged', { state: 'MERGED' }, 'idle'],
])('the stall of an ejected pull request outlasts a comment, and ends when %s', async (_, change, expected) => {
  const { after } = await linked();
  await after(inQueue());
  expect(await after(removed('failed_checks', { __typename: 'IssueComment' }))).toBe('unfinished_pr');
  expect([await after(change), await after({})]).toEqual([expected, expected]);
});

test('a push is not forgotten in a restart, and the next ejection counts', async () => {
  const first = await linked();
  const { gh, clock, home } = first;
  await first.after(removed('failed_checks'));
  await first.after({ head_sha: 'new' });
  await first.stop();
  const { after } = await linked({ gh, clock, home });
  expect(await after({})).toBe('ready');
  const again = {
    __typename: 'RemovedFromMergeQueueEvent',
    createdAt: '2026-01-01T11:00:00Z',
    reason: 'failed_checks',
  };
  expect(await after(removed('failed_checks', added, again))).toBe('unfinished_pr');
});

test('a server with no merge queues is read without them, and not asked at each poll', async () => {
  const { poll, status, success } = await linked({ standIn: { hasMergeQueues: false } });
  expect([await poll(), await status(), await success()]).toEqual([[200, 200, 200], 'ready', 1]);
  expect(await poll()).toEqual([200, 304]);
});
