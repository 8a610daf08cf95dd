// What the rest of the collector knows of CI. Moments are epoch milliseconds.
import { REPOSITORY } from '../../config/github.ts';
import { pullAddress } from '../../fold/pull-requests.ts';
import type { PullRequest } from '../../fold/session.ts';

/** A pull request's runs, or one run. `repo` is `owner/name`. */
export type CiTarget = { repo: string; pr: number; run?: undefined } | { repo: string; run: number; pr?: undefined };

export interface WaitingJob {
  repo: string;
  run: number;
  id: number;
  name: string;
  /** Only `queued` means that it has no runner. The others wait on an environment or a concurrency group. */
  state: 'queued' | 'waiting' | 'pending';
  queuedAt: number;
  url: string;
}

/** A run that a maintainer must approve. */
interface HeldRun {
  repo: string;
  run: number;
  url: string;
}

/** A pull request's latest time in a merge queue. */
export interface QueueStay {
  /** The commit that was queued. GitHub's record of a removal does not name it. */
  head: string;
  /** As GitHub gives it. Absent while it is in the queue. */
  removedAt?: string;
}

export interface CiReading {
  readAt: number;
  /** The latest poll failed, so this is what was last known. */
  isStale: boolean;
  /** Set once there is nothing left to wait for. */
  over?: 'run_finished' | 'merged' | 'closed';
  jobs: WaitingJob[];
  held: HeldRun[];
  queueStay?: QueueStay;
}

/** GitHub answered that there is no such repository, pull request or run. */
export class UnknownTarget extends Error {
  override readonly name = 'UnknownTarget';
}

export interface CiSource {
  /** That of GitHub's web address. */
  readonly host: string;
  /** Polls what `targets` gives too, for as long as it gives it. */
  watch(targets: () => CiTarget[]): void;
  /** Asks now, unless a fresh reading is at hand. Throws `UnknownTarget`, or anything else for "could not tell". */
  read(target: CiTarget): Promise<CiReading>;
  latest(target: CiTarget): CiReading | undefined;
}

/**
 * No other request would do better just now: GitHub is unreachable, or we are logged out or rate-limited.
 * The message is ours alone, so nothing that a server says, such as an echoed token, reaches a log.
 */
export class Unavailable extends Error {
  override readonly name = 'Unavailable';
}

/** For `catch`, where one failure must not hide what else can be read. */
export function asResult(error: Error): Error {
  return error;
}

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
