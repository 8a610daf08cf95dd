// What is watched, and the name under which each reading is kept.
import { REPOSITORY } from '../../config/github.ts';
import { pullAddress } from '../../fold/pull-requests.ts';
import type { PullRequest } from '../../fold/session.ts';
import type { CiTarget } from './ci.ts';

/** With neither `pr` nor `run`, a whole repository. */
export type Target = CiTarget | { repo: string; pr?: undefined; run?: undefined };

/** GraphQL's `Int`. One larger number would fail a whole query. */
const MAX_PULL_NUMBER = 2 ** 31 - 1;

export function keyOf({ repo, pr, run }: Target): string {
  return `${repo.toLowerCase()}${pr === undefined ? '' : `#${pr}`}${run === undefined ? '' : ` run ${run}`}`;
}

export function isPossible({ repo, pr = 1, run = 1 }: Target): boolean {
  return REPOSITORY.test(repo) && [pr, run].every((n) => Number.isSafeInteger(n) && n > 0) && pr <= MAX_PULL_NUMBER;
}

export function isOpen({ state }: PullRequest): boolean {
  return state !== 'merged' && state !== 'closed';
}

/** Undefined for a pull request that is not on `host`. */
export function targetOf({ url }: PullRequest, host: string): CiTarget | undefined {
  const address = pullAddress(url);
  return address?.host.toLowerCase() === host ? { repo: address.repo, pr: Number(address.number) } : undefined;
}
