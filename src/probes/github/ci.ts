// What the rest of the collector knows of CI. Moments are epoch milliseconds.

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
export interface HeldRun {
  repo: string;
  run: number;
  url: string;
}

export interface CiReading {
  readAt: number;
  /** The latest poll failed, so this is what was last known. */
  isStale: boolean;
  /** Set once there is nothing left to wait for. */
  over?: 'run_finished' | 'merged' | 'closed';
  jobs: WaitingJob[];
  held: HeldRun[];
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
