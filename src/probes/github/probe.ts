// Polls GitHub for whatever is watched, keeps the readings, and tells the fold when a pull request changes.
import type { GitHubConfig } from '../../config/github.ts';
import type { Runtime } from '../../config/runtime.ts';
import type { AgentEvent, EventOf } from '../../events/event.ts';
import { later, type Session, sessionKey } from '../../fold/session.ts';
import type { Table } from '../../fold/table.ts';
import type { Probe } from '../runner.ts';
import { type Branch, Branches } from './branches.ts';
import {
  type CiReading,
  type CiSource,
  type CiTarget,
  isPossible,
  keyOf,
  type Target,
  targetOf,
  Unavailable,
  UnknownTarget,
} from './ci.ts';
import { factsOf, isNews, queueStayOf } from './facts.ts';
import type { Pull } from './pulls.ts';
import type { Outcome, Reader } from './reader.ts';

/** How old a reading may be and still answer `read`: its caller may just have pushed. */
const FRESH_MS = 10_000;
/** How often to look for something to watch, which asks nothing of GitHub. */
const IDLE_MS = 10_000;

/** The part of the collector's state that this probe works on. */
export interface CiStore {
  readonly state: { sessions: ReadonlyMap<string, Session> };
  readonly tables: { ci: Table<CiReading> };
  /** Stores events, then folds them. */
  post(entry: { events: AgentEvent[] }): void;
}

export class GitHubProbe implements Probe, CiSource {
  readonly name = 'github';
  intervalMs = 0;
  readonly host: string;
  private readonly branches: Branches;
  private readonly watchers: (() => CiTarget[])[] = [];
  /** The keys whose latest read succeeded. What was saved before a restart is not among them. */
  private readonly current = new Set<string>();
  private readonly pulls = new Map<string, Pull>();
  private reader?: Reader;
  private queue: Promise<unknown> = Promise.resolve();
  private unknownLogged = new Set<string>();
  private isStopped = false;

  constructor(
    private readonly config: GitHubConfig,
    private readonly store: CiStore,
    private readonly runtime: Runtime,
  ) {
    const { host, hostname } = new URL(config.url);
    this.host = host;
    this.branches = new Branches(hostname, runtime);
  }

  watch(targets: () => CiTarget[]): void {
    this.watchers.push(targets);
  }

  latest(target: Target): CiReading | undefined {
    const reading = this.store.tables.ci.get(keyOf(target));
    return reading && { ...reading, isStale: !this.current.has(keyOf(target)) };
  }

  /** The last that is known of everything watched. */
  readings(): CiReading[] {
    return this.watched().flatMap((target) => this.latest(target) ?? []);
  }

  async read(target: CiTarget): Promise<CiReading> {
    if (!isPossible(target)) throw new UnknownTarget('GitHub can have no such repository, pull request or run');
    return this.enqueue(async () => {
      const known = this.latest(target);
      if (known && !known.isStale && this.isFresh(known)) return known;
      const [{ reading }] = (await this.refresh([target])) as [Outcome];
      if (reading instanceof Error) throw reading;
      return reading;
    });
  }

  run(): Promise<void> {
    return this.enqueue(() => this.poll());
  }

  stop(): void {
    this.isStopped = true;
    this.reader?.connection.close();
  }

  /** GitHub asks for one request at a time. It also lets those who wait share a read. */
  private enqueue<Result>(work: () => Promise<Result>): Promise<Result> {
    const result = this.queue.then(work);
    this.queue = result.catch(() => undefined);
    return result;
  }

  private async poll(): Promise<void> {
    const { poll_interval } = this.config;
    const startedAt = this.runtime.clock();
    const branches = await this.branches.wanted([...this.store.state.sessions.values()]);
    const isIdle = branches.length === 0 && this.watched().length === 0;
    this.forgetUnwatched();
    this.intervalMs = isIdle ? Math.min(IDLE_MS, poll_interval) : poll_interval;
    if (isIdle) return;

    const reader = await this.connect();
    const failures = await this.findPulls(reader, branches);
    const outage = failures.find((error) => error instanceof Unavailable);
    if (outage) this.current.clear();
    const outcomes = outage ? [] : await this.refresh(this.watched());
    // Polling less often is better than spending the hour's share early and then seeing nothing.
    this.intervalMs = Math.max(poll_interval, reader.connection.costMs(startedAt));
    this.reportFailures(failures, outcomes);
  }

  /** An agent's link to nothing, or a remote that is gone, is no fault of the probe's. */
  private reportFailures(searchFailures: Error[], outcomes: Outcome[]): void {
    const unknown = searchFailures.filter((error) => error instanceof UnknownTarget);
    const failures = searchFailures.filter((error) => !(error instanceof UnknownTarget));
    for (const { target, reading } of outcomes) {
      if (!(reading instanceof Error)) continue;
      const known = this.latest(target);
      const isNeverSeenOrClosed = target.pr !== undefined && (!known || known.over === 'closed');
      if (reading instanceof UnknownTarget && isNeverSeenOrClosed) unknown.push(reading);
      else failures.push(reading);
    }
    const causes = new Set(unknown.map((error) => error.message));
    for (const cause of causes) {
      if (!this.unknownLogged.has(cause)) this.runtime.log.warn({ cause }, "A session's pull request cannot be read");
    }
    this.unknownLogged = causes;
    if (failures[0]) throw failures[0];
  }

  private async connect(): Promise<Reader> {
    this.reader ??= new (await import('./reader.ts')).Reader(this.config, this.runtime);
    if (this.isStopped) this.reader.connection.close();
    return this.reader;
  }

  private async findPulls(reader: Reader, branches: Branch[]): Promise<Error[]> {
    const answers = await reader.openPulls(branches);
    this.post(
      branches.flatMap((branch, i) => {
        const answer = answers[i];
        if (!answer || answer instanceof Error) return [];
        return this.branches.matches(branch, answer).map(([session, pr]) => {
          const url = `${this.config.url}/${branch.repo}/pull/${pr}`;
          return { ...this.eventFor(session), url, state: 'open' as const };
        });
      }),
    );
    return answers.filter((answer) => answer instanceof Error);
  }

  private async refresh(targets: Target[]): Promise<Outcome[]> {
    const { ci } = this.store.tables;
    const oldestFirst = [...ci.values()].sort((a, b) => a.readAt - b.readAt);
    const known = new Map(oldestFirst.flatMap((reading) => reading.jobs.map((job) => [job.id, job])));
    const outcomes = await (await this.connect()).read(targets, known);
    const pulls = new Map<string, Pull>();
    for (const { target, pull, reading } of outcomes) {
      const key = keyOf(target);
      if (pull) pulls.set(key, pull);
      if (reading instanceof Error) {
        this.current.delete(key);
      } else {
        reading.queueStay = pull && queueStayOf(pull, ci.get(key)?.queueStay);
        ci.set(key, reading);
        this.current.add(key);
      }
    }
    this.post([...this.store.state.sessions.values()].flatMap((session) => this.changesFor(session, pulls)));
    for (const [key, pull] of pulls) this.pulls.set(key, pull);
    return outcomes;
  }

  private changesFor(session: Session, pulls: Map<string, Pull>): AgentEvent[] {
    return session.pulls.flatMap((known) => {
      const target = targetOf(known, this.host);
      const pull = target && pulls.get(keyOf(target));
      if (!pull) return [];
      const stay = queueStayOf(pull, this.latest(target)?.queueStay);
      const facts = factsOf(pull, this.pulls.get(keyOf(target)), stay, known);
      return isNews(facts, known) ? { ...this.eventFor(session), url: known.url, ...facts } : [];
    });
  }

  private eventFor({ agent, id, pulls }: Session): Omit<EventOf<'pull_request'>, 'url'> {
    // The fold ignores facts older than those that it has, and an agent's clock may be ahead of ours.
    const time = pulls.reduce((latest, pull) => later(latest, pull.changedAt), this.runtime.clock());
    return { type: 'pull_request', agent, session: id, time };
  }

  /** An event for a session that was dropped while we waited would bring it back. */
  private post(events: AgentEvent[]): void {
    const listed = events.filter(({ agent, session = '' }) =>
      this.store.state.sessions.has(sessionKey(agent, session)),
    );
    if (listed.length > 0 && !this.isStopped) this.store.post({ events: listed });
  }

  private watched(): Target[] {
    // One that is closed can be reopened.
    const pulls = [...this.store.state.sessions.values()]
      .flatMap((session) => session.pulls)
      .filter(({ state }) => state !== 'merged');
    const targets: Target[] = [
      ...this.watchers.flatMap((watcher) => watcher()),
      ...pulls.flatMap((pull) => targetOf(pull, this.host) ?? []),
      ...this.config.repositories.map((repo) => ({ repo })),
    ];
    return [...new Map(targets.filter(isPossible).map((target) => [keyOf(target), target])).values()];
  }

  private isFresh({ readAt }: CiReading): boolean {
    return Math.abs(this.runtime.clock() - readAt) < Math.min(FRESH_MS, this.config.poll_interval);
  }

  /** A fresh reading stays, since whoever asked for it may be about to watch it. */
  private forgetUnwatched(): void {
    const { ci } = this.store.tables;
    const watched = new Set(this.watched().map(keyOf));
    for (const [key, reading] of ci) if (!watched.has(key) && !this.isFresh(reading)) ci.delete(key);
    for (const kept of [this.current, this.pulls]) {
      for (const key of kept.keys()) if (!watched.has(key) && !ci.has(key)) kept.delete(key);
    }
  }
}
