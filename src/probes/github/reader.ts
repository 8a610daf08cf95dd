// Turns GitHub's answers into readings. It is loaded, and Octokit with it, only once something is watched.
import type { GitHubConfig } from '../../config/github.ts';
import type { Runtime } from '../../config/runtime.ts';
import { Actions, type Job, type Run } from './actions.ts';
import { asResult, type CiReading, type Target, Unavailable, type WaitingJob } from './ci.ts';
import { Connection } from './connection.ts';
import { NoMergeQueues, type OpenPulls, type Pull, readOpenPulls, readPulls } from './pulls.ts';

export interface Outcome {
  target: Target;
  /** It may be known even when the runs could not be read. */
  pull?: Pull;
  reading: CiReading | Error;
}

type Found = { runs: Run[]; over?: CiReading['over'] };

/** How long a server is taken to have no merge queues. It may be upgraded. */
const NO_QUEUES_MS = 6 * 3_600_000;
const WAITING_STATES = ['queued', 'waiting', 'pending'] as const;

/** Such a run calls itself `completed`. */
const isHeld = (run: Run): boolean => run.conclusion === 'action_required' || run.status === 'action_required';
const isActive = (run: Run): boolean => run.status !== 'completed' && !isHeld(run);

export class Reader {
  readonly connection: Connection;
  private readonly actions: Actions;
  private noQueuesAt = Number.NEGATIVE_INFINITY;

  constructor(
    private readonly config: GitHubConfig,
    private readonly runtime: Pick<Runtime, 'env' | 'clock'>,
  ) {
    this.connection = new Connection(config, runtime);
    this.actions = new Actions(this.connection);
  }

  openPulls(branches: { repo: string; branch: string }[]): Promise<(OpenPulls | Error)[]> {
    return readOpenPulls(this.connection, branches);
  }

  /** `known` is the jobs of earlier readings, by id. */
  async read(targets: Target[], known: Map<number, WaitingJob>): Promise<Outcome[]> {
    this.actions.startRound();
    const asked = targets.filter((target) => target.pr !== undefined);
    const answers = await this.readPulls(asked);
    const pulls = new Map<Target, Pull | Error | undefined>(asked.map((target, i) => [target, answers[i]]));
    let outage = answers.find((answer) => answer instanceof Unavailable);
    const outcomes: Outcome[] = [];
    for (const target of targets) {
      const pull = pulls.get(target);
      if (pull instanceof Error) {
        outcomes.push({ target, reading: pull });
        continue;
      }
      const reading = outage ?? (await this.readCi(target, pull, known).catch(asResult));
      if (reading instanceof Unavailable) outage = reading;
      outcomes.push({ target, pull, reading });
    }
    return outcomes;
  }

  private async readPulls(wanted: { repo: string; pr: number }[]): Promise<(Pull | Error)[]> {
    const now = this.runtime.clock();
    if (Math.abs(now - this.noQueuesAt) > NO_QUEUES_MS) {
      const answers = await readPulls(this.connection, wanted, true);
      if (!answers.some((answer) => answer instanceof NoMergeQueues)) return answers;
      this.noQueuesAt = now;
    }
    return readPulls(this.connection, wanted, false);
  }

  private async readCi(target: Target, pull: Pull | undefined, known: Map<number, WaitingJob>): Promise<CiReading> {
    const repo = target.repo.toLowerCase();
    const readAt = this.runtime.clock();
    const { runs, over } = await this.findRuns(repo, target.run, pull);
    const urlOf = (run: Run): string => `${this.config.url}/${repo}/actions/runs/${run.id}`;
    const jobs = new Map<number, WaitingJob>();
    for (const run of runs.filter(isActive)) {
      for (const job of await this.actions.jobs(repo, run.id)) {
        const { id, name } = job;
        const wait = waitOf(job, known.get(id), readAt);
        if (wait) jobs.set(id, { repo, run: run.id, id, name, ...wait, url: `${urlOf(run)}/job/${id}` });
      }
    }
    const held = runs.filter(isHeld).map((run) => ({ repo, run: run.id, url: urlOf(run) }));
    return { readAt, isStale: false, over, jobs: [...jobs.values()], held };
  }

  private async findRuns(repo: string, id: number | undefined, pull: Pull | undefined): Promise<Found> {
    if (pull?.state === 'OPEN') return { runs: await this.pullRuns(repo, pull) };
    if (pull) return { runs: [], over: pull.state === 'MERGED' ? 'merged' : 'closed' };
    if (id === undefined) return { runs: await this.repositoryRuns(repo) };
    const run = await this.actions.run(repo, id);
    return { runs: [run], over: isActive(run) || isHeld(run) ? undefined : 'run_finished' };
  }

  /** A merge queue runs its checks on a commit of its own. */
  private async pullRuns(repo: string, { headRefOid, mergeQueueEntry }: Pull): Promise<Run[]> {
    const runs: Run[] = [];
    for (const head_sha of new Set([headRefOid, mergeQueueEntry?.headCommit?.oid ?? headRefOid])) {
      runs.push(...(await this.actions.runs(repo, { head_sha })));
    }
    return runs;
  }

  private async repositoryRuns(repo: string): Promise<Run[]> {
    const runs: Run[] = [];
    // In the order that a run passes through them, so that one which moves on meanwhile is not missed.
    for (const status of ['pending', 'queued', 'waiting', 'in_progress']) {
      runs.push(...(await this.actions.runs(repo, { status })));
    }
    const held = await this.actions.runs(repo, { status: 'action_required' });
    if (held.length === 0) return runs;
    // GitHub keeps a held run for 30 days, even when its pull request has closed or moved on.
    const [open] = await readOpenPulls(this.connection, [{ repo }]);
    if (open instanceof Error) throw open;
    const heads = new Set(open?.heads.map((head) => head.headRefOid));
    return [...runs, ...held.filter((run) => heads.has(run.head_sha))];
  }
}

function waitOf(
  job: Job,
  known: WaitingJob | undefined,
  now: number,
): Pick<WaitingJob, 'state' | 'queuedAt'> | undefined {
  const state = WAITING_STATES.find((each) => each === job.status);
  if (!state || job.runner_id || job.runner_name) return undefined;
  // Time spent held by an environment or a concurrency group was not spent waiting for a runner.
  if (known) return { state, queuedAt: known.state === state ? known.queuedAt : now };
  return { state, queuedAt: Date.parse(job.created_at ?? '') || now };
}
