// Posts a run's records, evidence and exit to the collector. Nothing here ever makes the agent wait.
import { randomBytes } from 'node:crypto';
import { setTimeout as delay } from 'node:timers/promises';
import type { Evidence, RunAnswer, RunReport } from '../../collector/sources/run-report.ts';
import { LineSplitter } from '../../ingest/lines.ts';
import { type Client, RequestFailed } from '../kit/client.ts';
import { Backlog } from './backlog.ts';
import { Sampler } from './sampler.ts';

const OPEN_BRACE = 0x7b;
const STARTS_AS_PROSE = /^\s*[^\s{\ufffd]/;
/** Each post is a write to the collector's disk, so lines that come close together share one. */
const BATCH_DELAY_MS = 100;
const RETRY_MS = 250;
const REQUEST_MS = 10_000;
/** How often to ask whether the agent's files have named a session that the output has not. */
const NAME_POLL_MS = 2000;
const FLUSH_MS = 3000;
/** A job's machine is thrown away with all its files, so it is worth waiting out a collector's restart. */
const JOB_FLUSH_MS = 30_000;
/** A job posts at least this often, so that the collector can tell when its runner is gone. */
const JOB_POST_MS = 10_000;
/** The part of `FLUSH_MS` reserved for reporting the exit, without which a clean run would show as `died`. */
const EXIT_SHARE_MS = 1000;

export class Reporter {
  private readonly stream = `run-${randomBytes(6).toString('hex')}`;
  private readonly backlog = new Backlog();
  private readonly lines = new LineSplitter(
    { offset: 0, line: 0 },
    { line: (line) => this.takeLine(line), tooLong: () => this.backlog.skip() },
  );
  private readonly sending: Promise<void>;
  private readonly sampler: Sampler;
  /** The latest sample, until it is posted. One that does not get through is not sent again, as it would be old. */
  private evidence?: Evidence;
  private wake?: () => void;
  private abortRequest?: () => void;
  private isOutOfTime = false;
  private exit?: RunReport['exit'];
  private hasPrinted = false;
  private hasProse = false;
  private isNamed = false;
  private wasAnswered = false;
  private failure?: Error;
  private hasSentTimeUp = false;
  private readonly deadlines: NodeJS.Timeout[] = [];

  constructor(
    private readonly client: Client,
    private readonly format: string | undefined,
    private readonly launch: RunReport,
    /** Aborts when the run is told to stop, as a job that is out of time is. */
    private readonly timeUp: AbortSignal,
  ) {
    timeUp.addEventListener('abort', () => this.wake?.());
    this.sampler = new Sampler(launch.pid, (evidence) => {
      this.evidence = evidence;
      this.wake?.();
    });
    this.sending = this.sendAll();
  }

  take(output: Buffer): void {
    // Judged from the first bytes, since a progress bar may never print a newline.
    if (!this.hasPrinted) this.hasProse = STARTS_AS_PROSE.test(output.toString('utf8', 0, 64));
    this.hasPrinted = true;
    this.lines.push(output);
    this.wake?.();
  }

  /** Resolves within `FLUSH_MS` or `JOB_FLUSH_MS`, to what went wrong if the collector did not get everything. */
  async finish(exit: Omit<NonNullable<RunReport['exit']>, 'at'>): Promise<string | undefined> {
    // Half a record is what a kill leaves, and no damage worth reporting.
    this.lines.finish(false);
    this.exit = { at: Date.now(), ...exit };
    this.wake?.();
    this.giveUpAfter(this.launch.job ? JOB_FLUSH_MS : FLUSH_MS);
    await this.sending;
    for (const timer of this.deadlines) clearTimeout(timer);
    if (this.failure) return `this run's end was not reported. ${this.failure.message}`;
    return this.backlog.hasGaps ? "part of this run's output was not reported, so its totals may be low." : undefined;
  }

  /** For a signal that comes while `finish` waits. */
  hurry(): void {
    this.giveUpAfter(FLUSH_MS);
  }

  private giveUpAfter(ms: number): void {
    this.deadlines.push(
      setTimeout(() => this.backlog.shrinkTo(0), ms - EXIT_SHARE_MS),
      setTimeout(() => {
        this.isOutOfTime = true;
        this.abortRequest?.();
      }, ms),
    );
  }

  /** Only JSON records are sent. Of other output, the collector learns only that there was some. */
  private takeLine(line: Buffer): void {
    if (line[0] === OPEN_BRACE) this.backlog.add(line, Date.now());
    else this.hasProse = true;
  }

  private async sendAll(): Promise<void> {
    while (!this.isOutOfTime) {
      const wasOver = this.exit !== undefined;
      try {
        const isDone = await this.sendNext();
        this.failure = undefined;
        if (isDone) return;
        if (this.backlog.batches.length < 2) await this.waitForWork();
      } catch (error) {
        this.failure = error as Error;
        const status = error instanceof RequestFailed ? error.status : undefined;
        this.wasAnswered ||= status !== undefined;
        // With no collector at all, or one that refuses us, waiting would only slow the job down.
        const isAbsent = !this.wasAnswered && !this.launch.job;
        const isPermanent = isAbsent || (status !== undefined && status < 500 && status !== 429);
        if (wasOver && isPermanent) return;
        if (wasOver || !this.exit) await delay(RETRY_MS);
      }
    }
    this.failure ??= new Error('The collector was too slow.');
  }

  /** Resolves to whether the exit has been delivered. */
  private async sendNext(): Promise<boolean> {
    const { backlog, hasProse, evidence } = this;
    this.evidence = undefined;
    const [batch, later] = backlog.batches;
    if (batch) batch.isSealed = true;
    const exit = later ? undefined : this.exit;
    const signalled = this.timeUp.aborted;
    const job = this.launch.job && { ...this.launch.job, sent_at: Date.now(), signalled };
    const report: RunReport = { ...this.launch, job, printed_at: batch?.printedAt, prose: hasProse, evidence, exit };
    const query = new URLSearchParams({
      ...(this.format && { format: this.format }),
      stream: this.stream,
      offset: String(batch?.offset ?? backlog.end),
      run: JSON.stringify(report),
    });
    const postedAt = Date.now();
    const { named, measure } = await this.post(query, batch?.buffer.subarray(0, batch.length));
    this.wasAnswered = true;
    this.hasSentTimeUp = signalled;
    this.isNamed = named === true;
    this.sampler.ask(this.exit ? undefined : measure, postedAt);
    if (hasProse) this.hasProse = false;
    if (batch) backlog.batches.shift();
    return exit !== undefined;
  }

  private async post(query: URLSearchParams, body: Buffer | undefined): Promise<RunAnswer> {
    const request = new AbortController();
    const abort = (): void => request.abort(new Error('it took too long'));
    this.abortRequest = abort;
    const timer = setTimeout(abort, REQUEST_MS);
    try {
      const options = { method: 'POST', body, signal: request.signal, isPrivate: true };
      return await this.client.json(`/api/v1/events?${query}`, options);
    } finally {
      clearTimeout(timer);
    }
  }

  private async waitForWork(): Promise<void> {
    const hasWork = (): boolean =>
      this.exit !== undefined ||
      this.evidence !== undefined ||
      (this.launch.job !== undefined && this.timeUp.aborted && !this.hasSentTimeUp) ||
      this.backlog.batches.length > 0 ||
      (this.hasProse && !this.isNamed);
    if (!hasWork()) {
      let timer: NodeJS.Timeout | undefined;
      await new Promise<void>((resolve) => {
        this.wake = () => hasWork() && resolve();
        if (!this.isNamed) timer = setTimeout(resolve, NAME_POLL_MS);
        else if (this.launch.job) timer = setTimeout(resolve, JOB_POST_MS);
      });
      clearTimeout(timer);
    }
    if (!this.exit) await delay(BATCH_DELAY_MS);
  }
}
