// The running collector's sources, and the one step that takes a batch from any of them to the fold.
import { setTimeout as delay } from 'node:timers/promises';
import { agentNamed } from '../agents/index.ts';
import type { JsonObject } from '../agents/kit/json.ts';
import { attempt, reasonOf } from '../base/errors.ts';
import { statIfThere } from '../base/paths.ts';
import type { Runtime } from '../config/runtime.ts';
import { isServer } from '../config/values.ts';
import type { AgentEvent } from '../events/event.ts';
import { labelValue } from '../fold/labels.ts';
import { type Session, sessionKey } from '../fold/session.ts';
import { type Decoded, RecordDecoder } from '../ingest/decoder.ts';
import type { SourceHealth } from '../metrics/snapshot.ts';
import { disownProcesses, noteOwner } from '../probes/process/liveness.ts';
import { HomeUsers } from './home-users.ts';
import type { Ledger } from './ledger.ts';
import { claimPosted, claimRead } from './owners.ts';
import { RecentReading } from './recent-reading.ts';
import { FollowedDatabases } from './sources/databases.ts';
import { FollowedFeed } from './sources/feed.ts';
import { FollowedFiles } from './sources/files.ts';
import { logBatches } from './sources/otlp.ts';
import { decodeStream, pipeSource } from './sources/pipe.ts';
import { type PostOptions, postedBatch } from './sources/posts.ts';
import { runBatch } from './sources/run.ts';
import { RunEvidence } from './sources/run-evidence.ts';
import type { RunAnswer, RunReport } from './sources/run-report.ts';
import { type Batch, completeLive, countsOf, type FollowedSource } from './sources/source.ts';
import type { Timekeeper } from './timekeeper.ts';
import { offerSource } from './whereabouts/source.ts';

/** The longest that a sender waits for files to be read first. */
const FILES_FIRST_MS = 500;
/** The wall shows no commands or output from files older than this. */
const OLD_MS = 86_400_000;

export interface Post extends PostOptions {
  /** The user id of a sender who may report only their own sessions. */
  onlyOwner?: number;
}

/** Such a sender's streams are kept apart, so that they cannot move the offset of somebody else's. */
function ownStream<Options extends Post>(post: Options): Options {
  const { onlyOwner, stream, session = stream } = post;
  return onlyOwner === undefined || stream === undefined
    ? post
    : { ...post, stream: `${onlyOwner}/${stream}`, session };
}

export class Intake {
  readonly files: FollowedFiles;
  readonly feeds: FollowedFeed[];
  readonly runs: RunEvidence;
  readonly recent: RecentReading;
  readonly databases: FollowedDatabases;
  private readonly followed: FollowedSource[];
  /** Other users of the host may ask about their own sessions. */
  private readonly isShared: boolean;
  private readonly users: HomeUsers;
  private isStopped = false;

  constructor(
    private readonly ledger: Ledger,
    private readonly runtime: Runtime,
    private readonly time: Timekeeper,
  ) {
    const { sessions } = ledger.state;
    this.recent = new RecentReading(runtime.config.alerts.blind);
    this.files = new FollowedFiles(runtime, {
      cursors: ledger.tables.cursors,
      // In a catch-up, the sessions that have yet to be judged are mostly history.
      liveSessions: () => [...sessions].flatMap(([key, session]) => (session.judged ? key : [])),
    });
    this.feeds = runtime.config.sources.filter(isServer).flatMap((source) => {
      const feed = agentNamed(source.format)?.feed;
      return feed ? new FollowedFeed(source, feed, { sessions, cursors: ledger.tables.streams }, runtime) : [];
    });
    this.runs = new RunEvidence(runtime.config.status);
    this.isShared = runtime.config.homes.length > 0 && runtime.config.token_file === undefined;
    this.users = new HomeUsers(runtime.config.homes);
    this.databases = new FollowedDatabases(runtime, ledger.tables.streams);
    this.followed = [this.files, this.databases, ...this.feeds];
  }

  /** Resolves once what the sources already hold has been folded. Files go first, as they tell the most. */
  async catchUp(): Promise<void> {
    await this.readAllFiles();
    await Promise.all(this.feeds.map((feed) => feed.read(this.take)));
    this.nameEarlierSessions();
  }

  async readAllFiles(): Promise<void> {
    await Promise.all([this.files.read(this.take), this.databases.read(this.take)]);
  }

  /** To be called every `POLL_MS`. It leaves out the files that a watch would have reported. */
  async tick(): Promise<void> {
    await Promise.all([this.files.tick(), this.databases.poll()]);
  }

  async poll(isLookingForNew = false): Promise<void> {
    // A request that began before a reload must not read files beside the sources that have taken over.
    if (this.isStopped) return;
    await Promise.all(this.followed.map((source) => source.poll?.(isLookingForNew)));
  }

  /** To be awaited before a post that may tell of the same work as the files, which know it better. */
  async readLiveFiles(isLookingForNew = false): Promise<void> {
    await Promise.race([this.poll(isLookingForNew), delay(FILES_FIRST_MS, 0, { ref: false })]);
  }

  async stop(): Promise<void> {
    this.isStopped = true;
    await Promise.all(this.followed.map((source) => source.stop()));
  }

  /** Resolves when standard input ends, or at once if it is not a source. */
  async followStandardInput(): Promise<void> {
    const { config, clock, log } = this.runtime;
    const format = config.sources.find(({ path }) => path === '-')?.format;
    if (format === undefined) return;
    const decoder = new RecordDecoder({ session: `stdin-${clock().toString(36)}` }, format);
    const warn = (error: unknown): void => log.warn({ file: 'stdin', cause: reasonOf(error) }, 'Cannot read a source');
    await pipeSource('stdin', () => decodeStream(process.stdin, decoder, true), warn).read(this.take);
  }

  /** Throws `NotStored` if the events could not be made durable, and then counts none of them. */
  post(body: Buffer, options: Post): Decoded {
    const batch = postedBatch(body, ownStream(options), this.ledger.tables.streams);
    if (batch.decoded.lines > 0) this.take(batch, options.onlyOwner);
    return batch.decoded;
  }

  /** As `post`, for what `run` sends. */
  postRun(
    body: Buffer,
    options: Post & { stream: string },
    report: RunReport,
    launcher?: (session: Session) => number | undefined,
  ): [Decoded, RunAnswer] {
    const { state, tables } = this.ledger;
    const launcherOf = this.runs.isHere(report, options) ? launcher : undefined;
    const context = { sessions: state.sessions, cursors: tables.streams, now: this.runtime.clock(), launcherOf };
    const session = report.session ?? options.stream;
    const { batch, outcome } = runBatch(body, ownStream(options), { ...report, session }, context);
    if (batch) this.take(batch, options.onlyOwner);
    const named = outcome.isNamed;
    if (!this.runtime.config.watch_processes) return [outcome, { named }];
    const sessions = outcome.sessions.flatMap((key) => state.sessions.get(key) ?? []);
    return [outcome, { named, measure: this.runs.exchange(sessions, report, options, context.now) }];
  }

  /**
   * As `post`, for an OTLP request of logs. `parse` is called twice, so that only bytes are held while files are read:
   * a parsed body can take twenty times as much memory, and another request may move the cursors meanwhile.
   */
  async postLogs(parse: () => JsonObject, onlyOwner?: number): Promise<Decoded[]> {
    const { state, tables } = this.ledger;
    const keys = logBatches(parse(), tables.streams).flatMap(({ decoded: { events, format = '' } }) =>
      events.map((event) => sessionKey(format, event.session)),
    );
    // The files know a call's project and role, which the logs may not.
    if (keys.length > 0) await this.readLiveFiles(keys.some((key) => !state.sessions.has(key)));
    const batches = logBatches(parse(), tables.streams);
    for (const batch of batches) this.take(batch, onlyOwner);
    return batches.map(({ decoded }) => decoded);
  }

  /** For a session whose transcript was read while it was not listed, or by a release that did not note it. */
  findSource(session: Session): void {
    for (const { path, root } of this.files.tailer.filesOf(sessionKey(session.agent, session.id))) {
      if (this.isShared && attempt(() => statIfThere(path))?.uid !== session.uid) continue;
      offerSource(session, path, root.format ?? session.agent);
    }
  }

  health(): SourceHealth[] {
    const byFormat = new Map<string, SourceHealth>();
    for (const { format, files, unreadable } of this.followed.flatMap((source) => source.health())) {
      const sum = byFormat.get(format) ?? { files: 0, unreadable: 0 };
      byFormat.set(format, { format, files: sum.files + files, unreadable: sum.unreadable + unreadable });
    }
    return [...byFormat.values()];
  }

  private readonly take = (batch: Batch, onlyOwner?: number): void => {
    // A post can come between a change of the clock and the tick that would notice it. Files are read after a tick.
    const now = batch.isOnlyCopy ? this.time.moment().now : this.runtime.clock();
    const { decoded, writtenAt = now } = batch;
    const events = completeLive(decoded, writtenAt, now, batch.profile);
    if (batch.isFromElsewhere) disownProcesses(events);
    if (onlyOwner !== undefined) claimPosted(this.ledger.state, events, onlyOwner);
    else if (batch.uid !== undefined && this.isShared) claimRead(this.ledger.state, events, batch.uid);
    else if (batch.uid !== undefined) noteOwner(events, batch.uid);
    this.users.mark(events, batch.uid === undefined ? undefined : batch.place, onlyOwner ?? batch.uid);
    const entry = { events, arrivedAt: now, counts: countsOf(decoded), stream: batch.cursor };
    if (batch.isOnlyCopy) this.ledger.post(entry);
    else this.ledger.foldRead(entry, now - writtenAt > OLD_MS);
    this.noteSource(batch, events);
    this.recent.add(decoded, writtenAt, now);
    this.logDamage(batch);
  };

  /** A session that was read before its home had a name may stall with no further event to give it one. */
  private nameEarlierSessions(): void {
    if (this.runtime.config.homes.length === 0) return;
    const { sessions } = this.ledger.state;
    for (const [key, session] of sessions) {
      if (session.user) continue;
      const path = session.source?.path ?? this.files.tailer.filesOf(key)[0]?.path;
      const uid = session.uid ?? (path === undefined ? undefined : attempt(() => statIfThere(path))?.uid);
      const name = this.users.nameOf(path, uid);
      if (name === undefined || name === session.user) continue;
      session.user = labelValue(name);
      sessions.changed.add(key);
    }
  }

  /** Tells each session of a batch where it is recorded, if the batch's file is its own. */
  private noteSource({ decoded: { format = '' }, place, uid, isDatabase }: Batch, events: AgentEvent[]): void {
    if (place === undefined || uid === undefined) return;
    const { sessions } = this.ledger.state;
    let previous: AgentEvent | undefined;
    for (const event of events) {
      if (event.session === previous?.session && event.agent === previous.agent) continue;
      previous = event;
      const key = sessionKey(labelValue(event.agent), event.session);
      const session = sessions.get(key);
      if (!session || (this.isShared && session.uid !== uid)) continue;
      if (offerSource(session, place, format, isDatabase)) sessions.changed.add(key);
    }
  }

  private logDamage({ decoded: { problems, badLines }, place: file }: Batch): void {
    if (file === undefined) return;
    const { log } = this.runtime;
    for (const problem of problems) log.warn({ file, ...problem }, 'Skipped a damaged line');
    if (badLines > problems.length) log.warn({ file, count: badLines - problems.length }, 'Skipped more damaged lines');
  }
}
