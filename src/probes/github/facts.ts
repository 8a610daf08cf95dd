// GitHub's raw facts about a pull request, in the words of our `pull_request` event.
import type { PullRequest } from '../../fold/session.ts';
import type { QueueStay } from './ci.ts';
import type { Pull } from './pulls.ts';

export type PullFacts = Omit<PullRequest, 'url' | 'changedAt'>;

const STATES = { OPEN: 'open', MERGED: 'merged', CLOSED: 'closed' } as const;
const CI: Record<string, PullFacts['ci']> = {
  SUCCESS: 'passing',
  FAILURE: 'failing',
  ERROR: 'failing',
  PENDING: 'pending',
  EXPECTED: 'pending',
};
const REVIEWS: Record<string, PullFacts['review']> = {
  APPROVED: 'approved',
  CHANGES_REQUESTED: 'changes_requested',
  REVIEW_REQUIRED: 'required',
};

function mergeOf({ mergeable, mergeStateStatus }: Pull): PullFacts['merge'] {
  if (mergeable === 'CONFLICTING' || mergeStateStatus === 'DIRTY') return 'conflicting';
  return mergeable === 'MERGEABLE' && ['CLEAN', 'HAS_HOOKS'].includes(mergeStateStatus) ? 'ready' : 'unknown';
}

/** A person took it out or cleared the queue, or it is being merged. For any other reason, the queue ejected it. */
const NO_EJECTION = /manual|cleared|^(?:already.)?merged?$/i;

/** `known` is what an earlier reading had. */
export function queueStayOf(pull: Pull, known: QueueStay | undefined): QueueStay | undefined {
  if (pull.mergeQueueEntry) return { head: pull.headRefOid };
  const removedAt = pull.timelineItems?.nodes?.[0]?.createdAt;
  if (removedAt === undefined) return undefined;
  const isSameStay = known !== undefined && (known.removedAt ?? removedAt) === removedAt;
  return { head: isSameStay ? known.head : pull.headRefOid, removedAt };
}

/** The queue's verdict outranks the pull request's own checks, which stay green when it is ejected. */
function queueFacts({ mergeQueueEntry, timelineItems, headRefOid }: Pull, stay: QueueStay | undefined): PullFacts {
  // It may yet merge, once an entry ahead of it has been ejected. Until then it is neither ready nor unfinished.
  if (mergeQueueEntry?.state === 'UNMERGEABLE') return { ci: 'pending', review: 'none', merge: 'unknown' };
  if (mergeQueueEntry) return { ci: 'pending', merge: 'ready' };
  const reason = timelineItems?.nodes?.[0]?.reason ?? '';
  // The timeline can list a commit by when it was made, so a removal may still come last after a push.
  if (stay?.head !== headRefOid || NO_EJECTION.test(reason)) return {};
  return /conflict/i.test(reason) ? { merge: 'conflicting' } : { ci: 'failing', merge: 'unknown' };
}

/** `previous` is what the last poll read, and `known` what the session holds. */
export function factsOf(
  pull: Pull,
  previous: Pull | undefined,
  stay: QueueStay | undefined,
  known: PullFacts,
): PullFacts {
  // Each push to the base branch makes GitHub work mergeability out again, which must not resolve a stall for one poll.
  const isRecomputing = pull.mergeable === 'UNKNOWN' && previous?.headRefOid === pull.headRefOid;
  return {
    state: STATES[pull.state],
    draft: pull.isDraft,
    // A fact that an event leaves out keeps its value, so one that has gone must be taken back.
    ci: CI[pull.statusCheckRollup?.state ?? ''] ?? (known.ci && 'none'),
    review: REVIEWS[pull.reviewDecision ?? ''] ?? (known.review && 'none'),
    merge: mergeOf(isRecomputing && mergeOf(pull) === 'unknown' ? previous : pull),
    ...(pull.state === 'OPEN' && queueFacts(pull, stay)),
  };
}

export function isNews(facts: PullFacts, known: PullFacts = {}): boolean {
  return Object.entries(facts).some(([name, value]) => value !== known[name as keyof PullFacts]);
}
