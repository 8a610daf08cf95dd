// The running collector: keeps time, and joins sources, probes and the ledger into snapshots.
import { setTimeout as delay, setImmediate as yieldToOthers } from 'node:timers/promises';
import { FORMATS } from '../agents/index.ts';
import { VERSION } from '../base/package.ts';
import type { Runtime } from '../config/runtime.ts';
import type { Config } from '../config/schema.ts';
import type { Limit } from '../events/limits.ts';
import type { ExplainedSession } from '../fold/explanation.ts';
import { foldDue } from '../fold/fold.ts';
import type { Moment, ProbeFacts } from '../fold/moment.ts';
import { type Change, review } from '../fold/review.ts';
import type { Session } from '../fold/session.ts';
import type { SessionView } from '../fold/view.ts';
import { POLL_MS } from '../ingest/files/schedule.ts';
import { NewSeries, type Scraper } from '../metrics/new-series.ts';
import { byUrgency, type ExporterFacts, fleetSnapshot, type Snapshot } from '../metrics/snapshot.ts';
import { refreshPrices } from '../prices/price-list.ts';
import { GitHubProbe } from '../probes/github/probe.ts';
import { type HostFacts, readHost } from '../probes/host/host.ts';
import { ProbeRunner } from '../probes/runner.ts';
import { Prometheus } from '../wakes/prometheus.ts';
import { Wakes } from '../wakes/wakes.ts';
import { HostEvidence } from './host-evidence.ts';
import { Intake } from './intake.ts';
import { Ledger, type PushIdentity } from './ledger.ts';
import { settingsOf } from './new-state.ts';
import { SessionViews } from './session-views.ts';
import { isWorthLogging, logChange, logNotice } from './status-log.ts';
import { Timekeeper } from './timekeeper.ts';

const REVIEW_MS = 1000;
const COMMIT_MS = 5000;
/** When only time has passed. A scrape always commits, so nothing that was seen can be lost. */
const IDLE_COMMIT_MS = 60_000;
/** How long readiness waits for the probes' first answers. */
const FIRST_PROBES_MS = 2000;
const TIDY_MS = 600_000;

export interface CollectorRuntime extends Runtime {
  /** Reads the config again, for a reload. Throws `UserError`. Without it, there is no reload. */
  readConfig?(): Config;
  /** A gap this long between two looks at the clock is taken for sleep. Default: 10 s. */
  sleepAfterMs?: number;
  /** Stands in for this host's load, memory and disks. */
  readHost?: typeof readHost;
  /** Stands in for what GitHub says and for the armed wakes. */
  readWaits?(sessions: Session[], now: number): Pick<Snapshot, 'ci' | 'wakes'>;
}

/** Its state is private: routes change it only through these methods, `sources` and `wakes`. */
export class Collector {
  isReady = false;
  readonly sources: Intake;
  readonly probes: ProbeRunner;
  readonly wakes: Wakes;
  /** Undefined when GitHub is not configured. */
  readonly ci?: GitHubProbe;
  private readonly ledger: Ledger;
  private readonly time: Timekeeper;
  private readonly evidence: HostEvidence;
  private readonly views: SessionViews;
  private readonly newSeries: NewSeries;
  private readonly lastReload: ExporterFacts['lastReload'];
  /** The first collector of a process reads it to its end, through any reload. */
  private readonly isReadingStandardInput: boolean;
  private host?: HostFacts;
  private timer?: NodeJS.Timeout;
  private reviewedAt?: number;
  private committedAt = performance.now();
  private tidiedAt = performance.now();
  private isStopped = false;
  private sessionsPastCap: number;

  /** The caller holds the lock on `stateDir`. After a reload, `previous` has stopped, and this one takes its state. */
  constructor(
    stateDir: string,
    readonly runtime: CollectorRuntime,
    previous?: Collector,
  ) {
    const { config, log } = runtime;
    this.ledger = previous?.ledger ?? new Ledger(stateDir, config, log);
    if (previous) this.ledger.state.configure(settingsOf(config));
    this.lastReload = { succeeded: true, lastSuccessAt: runtime.clock() };
    this.isReadingStandardInput = previous !== undefined;
    this.sessionsPastCap = this.ledger.state.sessions.size - config.limits.sessions;
    this.time = new Timekeeper(this.ledger, runtime, runtime.sleepAfterMs);
    this.sources = new Intake(this.ledger, runtime, this.time);
    this.newSeries = previous?.newSeries ?? new NewSeries(this.ledger.savedTotals, this.ledger.tables.scrapers);
    this.ci = config.github && new GitHubProbe(config.github, this.ledger, runtime);
    this.evidence = new HostEvidence(this.ledger, this.sources.runs, runtime, () => this.isReady);
    this.views = new SessionViews(this.ledger, this.evidence, config, () => this.isReady);
    this.probes = new ProbeRunner(log);
    this.evidence.addTo(this.probes);
    this.probes.add({ name: 'host', intervalMs: 5000, run: () => this.readHost() });
    const prometheus = config.prometheus_url === undefined ? undefined : new Prometheus(config.prometheus_url);
    const world = { prometheus, ci: this.ci, load: () => this.host?.load };
    this.wakes = new Wakes(this.ledger, world, () => this.time.moment(), config.limits.wakes);
    if (prometheus) this.probes.add(this.wakes);
    if (config.refresh_prices) this.probes.add({ name: 'prices', intervalMs: 3_600_000, run: () => refreshPrices() });
  }

  /** Resolves once what is on disk has been read. */
  async start(): Promise<void> {
    const { ledger, sources } = this;
    this.timer = setInterval(() => this.tick(), POLL_MS);
    if (this.runtime.config.refresh_prices) await this.firstProbes();
    await sources.catchUp();
    await this.firstProbes();
    if (this.isStopped) return;
    const hasReadHistory = ledger.phase !== 'running';
    this.review(hasReadHistory);
    ledger.phase = 'running';
    if (hasReadHistory) ledger.compact();
    this.commit();
    this.isReady = true;
    // Only now, or news of an old session's pull request would keep that session listed.
    if (this.ci) this.probes.add(this.ci);
    this.newSeries.count(this.runtime.clock());
    if (!this.isReadingStandardInput) void sources.followStandardInput();
  }

  /** Shrinks what is kept of still files and unlisted sessions, a little at a time. */
  async tidy(): Promise<void> {
    this.tidiedAt = performance.now();
    while (!this.isStopped && this.ledger.pack()) await yieldToOthers();
  }

  async stop(): Promise<void> {
    this.isStopped = true;
    clearInterval(this.timer);
    this.ci?.stop();
    await this.sources.stop();
    this.commit();
  }

  /** Ends every wait for a better channel, for a last push that no scrape will follow. */
  countAllWaiting(): void {
    foldDue(this.ledger.state, Number.POSITIVE_INFINITY);
    this.commit();
  }

  /** Saves what has changed. */
  commit(): void {
    this.ledger.commit();
    this.committedAt = performance.now();
  }

  listed(onlyOwner?: number): Readonly<Session>[] {
    return this.views.listed(onlyOwner);
  }

  /** Throws `NotStored`. */
  dismiss({ agent, id }: Session): void {
    // So that the log has the status that was dismissed, however new it is.
    this.review();
    this.ledger.post({ events: [{ type: 'session_dismissed', agent, session: id, time: this.runtime.clock() }] });
    this.review();
  }

  /** The listed session that a process on this host runs under. */
  sessionOf(caller: { pid?: number; pid_namespace?: string }, onlyOwner?: number): Promise<Session | undefined> {
    return this.evidence.sessionOf(caller, this.listed(onlyOwner));
  }

  launcherOf(session: Session): number | undefined {
    return this.evidence.launcherOf(session);
  }

  noteFailedReload(): void {
    this.lastReload.succeeded = false;
  }

  countLimitHit(limit: Limit): void {
    this.ledger.state.totals.add('agent_exporter_limit_hits_total', [limit]);
  }

  countPushFailures(count: number): void {
    this.ledger.state.totals.add('agent_exporter_push_failures_total', [], count);
  }

  /** The identity that is saved with the counters, or else `fresh`, which is saved from now on. */
  pushIdentity(fresh: PushIdentity): PushIdentity {
    const { push } = this.ledger.tables;
    if (!push.has('identity')) push.set('identity', fresh);
    return push.get('identity') as PushIdentity;
  }

  /** Brings titles, branches and panes up to date, for an answer with details. */
  async readWhereabouts(): Promise<void> {
    const sessions = this.views.current(this.runtime.clock());
    for (const session of sessions) if (!session.source) this.sources.findSource(session);
    if (this.runtime.config.details) await this.evidence.whereabouts.refresh(sessions);
  }

  /** The most urgent first. */
  sessions(withDetails = false, onlyOwner?: number): SessionView[] {
    return this.views.shown(this.review(), withDetails, onlyOwner).sort(byUrgency);
  }

  /** Undefined if `sessions` would leave it out. */
  explain(session: Session, onlyOwner?: number): ExplainedSession | undefined {
    const moment = this.review();
    const failedProbes = this.probes.health(moment.now).flatMap(({ name, succeeded }) => (succeeded ? [] : name));
    return this.views.explain(session, moment, failedProbes, onlyOwner);
  }

  /** Anyone but a `scraper` always sees true values. */
  snapshot(scraper?: Scraper): Snapshot {
    const { ledger, isReady, newSeries } = this;
    const moment = this.review();
    const snapshot = fleetSnapshot(ledger.state, this.views.at(moment, false), moment.now);
    // A scraper is shown only what is on disk, or a crash would make a counter fall.
    this.commit();
    if (scraper !== undefined && isReady) snapshot.totals = newSeries.totalsFor(scraper, moment.now);
    else if (scraper !== undefined) newSeries.meet(scraper);
    if (scraper !== undefined) this.wakes.scrapes.note(moment.now);
    return {
      ...snapshot,
      totals: isReady ? snapshot.totals : [],
      maxSessions: this.runtime.config.limits.sessions,
      agents: FORMATS,
      host: this.host,
      isIntermittent: this.runtime.config.intermittent ?? this.host?.hasBattery,
      ci: this.ci?.readings(),
      wakes: this.wakes.armed(),
      ...this.runtime.readWaits?.(this.listed(), moment.now),
      exporter: {
        version: VERSION,
        isReady,
        isSimulated: this.runtime.isSimulated === true,
        isStateWritable: ledger.isWritable,
        lastReload: this.lastReload,
        sources: this.sources.health(),
        probes: this.probes.health(moment.now),
      },
    };
  }

  private tick(): void {
    const { now } = this.time.moment();
    void this.sources.tick();
    this.ledger.shedHistory(now);
    if (this.isReady) void this.probes.run(now);
    if (this.isReady) this.wakes.expire();
    if (this.isReady && Math.abs(now - (this.reviewedAt ?? 0)) >= REVIEW_MS) {
      this.review();
      this.newSeries.count(now);
    }
    if (performance.now() - this.tidiedAt >= TIDY_MS) void this.tidy();
    const unsavedMs = performance.now() - this.committedAt;
    const isPressing = unsavedMs >= COMMIT_MS && (this.ledger.hasUnsavedEvents || !this.ledger.isWritable);
    if (isPressing || unsavedMs >= IDLE_COMMIT_MS) this.commit();
  }

  /** Does nothing during the catch-up, when sessions are half read. Only the call that ends it passes `dropHistory`. */
  private review(dropHistory?: boolean): Moment {
    const moment = this.time.moment();
    if (!this.isReady && dropHistory === undefined) return moment;
    foldDue(this.ledger.state, moment.now);
    const probes = (session: Session): ProbeFacts => this.evidence.factsOf(session);
    const changes: Change[] = [];
    const onChange = (change: Change): void => void (isWorthLogging(change) && changes.push(change));
    const notices = review(this.ledger.state, moment, { probes, onChange, previousAt: this.reviewedAt, dropHistory });
    this.reviewedAt = moment.now;
    this.countSessionsPastCap();
    for (const notice of notices) logNotice(this.runtime.log, notice);
    // Saved first, or the start after a crash would find the same changes and log them again.
    if (changes.length > 0) this.commit();
    for (const change of changes) logChange(this.runtime.log, change, moment.now);
    return moment;
  }

  private countSessionsPastCap(): void {
    const { sessions, totals } = this.ledger.state;
    const past = sessions.size - this.runtime.config.limits.sessions;
    const added = past - Math.max(0, this.sessionsPastCap);
    if (added > 0) totals.add('agent_exporter_limit_hits_total', ['sessions'], added);
    this.sessionsPastCap = past;
  }

  private async firstProbes(): Promise<void> {
    await Promise.race([this.probes.run(this.runtime.clock(), true), delay(FIRST_PROBES_MS, 0, { ref: false })]);
  }

  private async readHost(): Promise<void> {
    const { home, config, readHost: read = readHost } = this.runtime;
    const sessions = this.isReady ? this.listed() : [];
    this.host = await read([home, ...config.disks, ...sessions.flatMap((session) => session.cwd ?? [])]);
  }
}
