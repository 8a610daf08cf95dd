// Every way that events reach a running collector: files, standard input, agents' servers and posts.
import { setTimeout as delay } from 'node:timers/promises';
import type { Logger } from 'pino';
import { agentNamed } from '../agents/index.ts';
import type { Environment } from '../agents/kit/agent.ts';
import { reasonOf } from '../base/errors.ts';
import type { Config } from '../config/schema.ts';
import { isServer } from '../config/values.ts';
import { UNKNOWN } from '../fold/labels.ts';
import type { Session } from '../fold/session.ts';
import { type Decoded, RecordDecoder } from '../ingest/decoder.ts';
import { configuredRoots, type Root } from '../ingest/files/roots.ts';
import { Tailer } from '../ingest/files/tailer.ts';
import { readStream } from '../ingest/read-stream.ts';
import type { Snapshot, SourceHealth } from '../metrics/snapshot.ts';
import type { readHost } from '../probes/host/host.ts';
import { disownProcesses } from '../probes/process/liveness.ts';
import type { Ledger } from './ledger.ts';
import { Follower } from './sources/feed.ts';
import { decodePost, type PostOptions } from './sources/posts.ts';
import { runEvents } from './sources/run.ts';
import type { RunReport } from './sources/run-report.ts';
import { complete, completeLive, countsOf } from './sources/source.ts';

/** A sender is not kept waiting for a long backlog of files. */
const FILES_FIRST_MS = 500;
const OLD_MS = 86_400_000;

export interface Runtime {
  config: Config;
  home: string;
  env: Environment;
  log: Logger;
  /** Epoch milliseconds. */
  clock(): number;
  /** A gap this long between two looks at the clock is taken for sleep. Default: 10 s. */
  sleepAfterMs?: number;
  /** Stands in for this host's load, memory and disks. */
  readHost?: typeof readHost;
  /** Stands in for what GitHub says and for the armed wakes. */
  readWaits?(sessions: Session[], now: number): Pick<Snapshot, 'ci' | 'wakes'>;
  /** The sessions are the demo's, and every output says so. */
  isSimulated?: boolean;
}

export class Sources {
  readonly roots: Root[];
  readonly tailer: Tailer;
  readonly followers: Follower[];

  constructor(
    private readonly ledger: Ledger,
    private readonly runtime: Runtime,
  ) {
    const { config, home, env, log } = runtime;
    this.roots = configuredRoots(config, home, env);
    this.followers = config.sources.filter(isServer).flatMap((source) => {
      const feed = agentNamed(source.format)?.feed;
      const onRead = (decoded: Decoded, name: string): void => this.take(decoded, name, runtime.clock());
      return feed ? new Follower(source, feed, ledger, runtime, onRead) : [];
    });
    this.tailer = new Tailer({
      roots: this.roots,
      cursors: ledger.tables.cursors,
      // In a catch-up, the sessions that have yet to be judged are mostly history.
      liveSessions: () => [...ledger.state.sessions].flatMap(([key, session]) => (session.judged ? key : [])),
      onRead: (decoded, { path, root, modified }) => this.take(decoded, path, modified, root.profile),
      onUnreadable: (file, error) => log.warn({ file, cause: reasonOf(error) }, 'Cannot read a source'),
    });
  }

  /** Resolves when standard input ends, or at once if it is not a source. */
  async followStandardInput(): Promise<void> {
    const { config, clock, log } = this.runtime;
    const source = config.sources.find(({ path }) => path === '-');
    if (!source) return;
    const decoder = new RecordDecoder({ session: `stdin-${clock().toString(36)}` }, source.format);
    try {
      for await (const decoded of readStream(process.stdin, decoder, true)) this.take(decoded, 'stdin', clock());
    } catch (error) {
      log.warn({ file: 'stdin', cause: reasonOf(error) }, 'Cannot read a source');
    }
  }

  /** Throws `NotStored` if the events could not be made durable, and then counts none of them. */
  post(body: Buffer, options: PostOptions): Decoded {
    const { decoded, key, cursor } = decodePost(body, options, this.ledger.tables.streams);
    const now = this.runtime.clock();
    const events = completeLive(decoded, now, now);
    if (options.isFromElsewhere) disownProcesses(events);
    if (decoded.lines > 0) this.ledger.post({ events, counts: countsOf(decoded), stream: [key, cursor] });
    this.logDamage(decoded, 'posted body');
    return decoded;
  }

  /** Files are the fuller channel, so they are read before a post that may tell of the same work. */
  async readLiveFiles(isLookingForNew = false): Promise<void> {
    const read = this.tailer.poll(isLookingForNew);
    await Promise.race([read, delay(FILES_FIRST_MS, 0, { ref: false })]);
  }

  /** As `post`, for what `run` sends. `isNamed` is whether the agent's own session has been found. */
  postRun(body: Buffer, options: PostOptions & { stream: string }, report: RunReport): Decoded & { isNamed: boolean } {
    const { ledger } = this;
    const session = report.session ?? options.stream;
    const { decoded, key, cursor } = decodePost(body, { ...options, session }, ledger.tables.streams);
    cursor.run ??= { sessions: [] };
    if (cursor.run.isOver) return { ...decoded, isNamed: true };

    const now = this.runtime.clock();
    const { format, lines, badLines, unknownRecords } = decoded;
    const events = runEvents(cursor.run, {
      report,
      events: completeLive(decoded, report.printed_at ?? now, now),
      standIn: { agent: options.format ?? UNKNOWN, session },
      hasProse: report.prose === true || badLines + unknownRecords > 0,
      known: ledger.state.sessions,
      now,
    }).map((event) => complete(event, event.agent, event.time));
    if (options.isFromElsewhere) disownProcesses(events);
    // What a command prints in no known format is no sign that a source has stopped being understood.
    const counts = format === undefined ? undefined : countsOf(decoded);
    if (lines + events.length > 0) ledger.post({ events, counts, stream: [key, cursor] });
    if (counts) this.logDamage(decoded, options.stream);
    return { ...decoded, isNamed: !cursor.run.isStandIn };
  }

  health(): SourceHealth[] {
    const byFormat = new Map<string, SourceHealth>();
    const of = ({ format = UNKNOWN }: Pick<Root, 'format'>): SourceHealth => {
      if (!byFormat.has(format)) byFormat.set(format, { format, files: 0, unreadable: 0 });
      return byFormat.get(format) as SourceHealth;
    };
    for (const root of this.roots) of(root);
    for (const file of this.tailer.files) of(file.root).files++;
    for (const root of this.tailer.unreadable.values()) of(root).unreadable++;
    for (const follower of this.followers) of(follower).unreadable += follower.fault ? 1 : 0;
    return [...byFormat.values()];
  }

  private take(decoded: Decoded, file: string, arrival: number, profile?: string): void {
    const now = this.runtime.clock();
    this.ledger.foldRead(completeLive(decoded, arrival, now, profile), decoded, now - arrival > OLD_MS);
    this.logDamage(decoded, file);
  }

  private logDamage({ problems, badLines }: Decoded, file: string): void {
    const { log } = this.runtime;
    for (const problem of problems) log.warn({ file, ...problem }, 'Skipped a damaged line');
    if (badLines > problems.length) log.warn({ file, count: badLines - problems.length }, 'Skipped more damaged lines');
  }
}
