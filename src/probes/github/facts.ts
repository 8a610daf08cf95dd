// GitHub's raw facts about a pull request, in the words of our `pull_request` event.
import type { PullRequest } from '../../fold/session.ts';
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

/** `previous` is what the last poll read, and `known` what the session holds. */
export function factsOf(pull: Pull, previous: Pull | undefined, known: PullFacts = {}): PullFacts {
  // Each push to the base branch makes GitHub work mergeability out again, which must not resolve a stall for one poll.
  const isRecomputing = pull.mergeable === 'UNKNOWN' && previous?.headRefOid === pull.headRefOid;
  return {
    state: STATES[pull.state],
    draft: pull.isDraft,
    // A fact that an event leaves out keeps its value, so one that has gone must be taken back.
    ci: CI[pull.statusCheckRollup?.state ?? ''] ?? (known.ci && 'none'),
    review: REVIEWS[pull.reviewDecision ?? ''] ?? (known.review && 'none'),
    merge: mergeOf(isRecomputing && mergeOf(pull) === 'unknown' ? previous : pull),
  };
}

export function isNews(facts: PullFacts, known: PullFacts = {}): boolean {
  return Object.entries(facts).some(([name, value]) => value !== known[name as keyof PullFacts]);
}
