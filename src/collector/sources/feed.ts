// Follows one agent's server for as long as the collector runs, through outages and restarts of either.
import { unescape as percentDecode } from 'node:querystring';
import { setTimeout as delay } from 'node:timers/promises';
import type { Feed } from '../../agents/kit/agent.ts';
import type { Runtime } from '../../config/runtime.ts';
import type { Config } from '../../config/schema.ts';
import { withoutCredentials } from '../../events/credentials.ts';
import type { DecodedEvent } from '../../events/event.ts';
import { type Session, sessionKey } from '../../fold/session.ts';
import { type Decoded, type Detected, nothingDecoded, RecordDecoder } from '../../ingest/decoder.ts';
import { BadAnswer, getJson, openEvents, type Remote } from '../../ingest/sse.ts';
import type { SourceHealth } from '../../metrics/snapshot.ts';
import { decodeStream } from './pipe.ts';
import type { Batch, FollowedSource, SavedCursors, Take } from './source.ts';

const FIRST_RETRY_MS = 250;
const LAST_RETRY_MS = 5000;
const FIRST_ATTEMPT_MS = 3000;
const MISSED_HEARTBEATS = 4;
/** With nothing listening for this long, the server's process is taken to be gone. */
const GONE_AFTER_MS = 15_000;

export class FollowedFeed implements FollowedSource {
  readonly format: string;
  /** The address, with no password. */
  readonly name: string;
  /** Why the server cannot be followed just now. */
  private fault?: string;
  private readonly stopping = new AbortController();
  private readonly remote: Remote;
  private readonly routes: readonly string[];
  private readonly key: string;
  private readonly detected: Detected;
  private refusedSince?: number;
  private hasConnected = false;
  private onTried?: () => void;
  private take?: Take;

  constructor(
    { format, path }: Config['sources'][number],
    private readonly feed: Feed,
    private readonly saved: { sessions: ReadonlyMap<string, Session>; cursors: SavedCursors },
    private readonly runtime: Runtime,
  ) {
    const url = new URL(path);
    const login = feed.login(runtime.env);
    const password = percentDecode(url.password) || login.password;
    const auth = password ? `${percentDecode(url.username) || login.user}:${password}` : undefined;
    // The address may be that of the server, or of one of its streams.
    const folder = url.pathname.replace(/\/?$/, '/');
    const named = feed.streams.find((route) => folder.endsWith(`/${route}/`));
    const base = new URL(url.origin + (named ? folder.slice(0, -named.length - 1) : folder) + url.search);
    const quietMs = feed.heartbeatSeconds * MISSED_HEARTBEATS * 1000;
    this.format = format;
    this.name = url.origin + folder.slice(0, -1);
    this.routes = named ? [named] : feed.streams;
    this.remote = { base, auth, quietMs, signal: this.stopping.signal };
    this.key = withoutCredentials(`feed ${format}\n${this.name}${url.search}`, true);
    const fresh = { format, channel: feed.channel.name, state: feed.channel.start({ session: this.name }) };
    this.detected = saved.cursors.get(this.key)?.detected ?? fresh;
  }

  /** Resolves after the first attempt, so that a turn that ended while the collector was off is not judged as hung. */
  async read(take: Take): Promise<void> {
    this.take = take;
    const tried = new Promise<void>((resolve) => {
      this.onTried = resolve;
    });
    void this.follow();
    await Promise.race([tried, delay(FIRST_ATTEMPT_MS, undefined, { ref: false })]);
    if (!this.hasConnected) this.excuseSilence();
  }

  private async follow(): Promise<void> {
    const { signal } = this.stopping;
    let wait = FIRST_RETRY_MS;
    while (!signal.aborted) {
      const startedAt = performance.now();
      await this.connect().catch((error) => signal.aborted || this.noteFault(error));
      this.onTried?.();
      if (!this.fault && performance.now() - startedAt > LAST_RETRY_MS) wait = FIRST_RETRY_MS;
      await delay(wait, undefined, { signal }).catch(() => {});
      wait = Math.min(wait * 2, LAST_RETRY_MS);
    }
  }

  stop(): void {
    this.stopping.abort();
  }

  health(): SourceHealth[] {
    return [{ format: this.format, files: 0, unreadable: this.fault ? 1 : 0 }];
  }

  /** The stream is opened before the server is asked how things stand, so that nothing falls between the two. */
  private async connect(): Promise<void> {
    const { feed, detected } = this;
    const stream = await openEvents(this.remote, this.routes);
    try {
      this.refusedSince = undefined;
      await this.catchUp();
      this.fault = undefined;
      this.hasConnected = true;
      this.onTried?.();
      this.runtime.log.info({ source: this.name }, 'Following a server');
      const decoder = new RecordDecoder({ session: this.name }, this.format, detected);
      for await (const decoded of decodeStream(stream, decoder, true)) {
        this.deliver(decoded);
        if (feed.needsCatchUp(detected.state)) await this.catchUp();
      }
    } finally {
      stream.destroy();
    }
  }

  /** Works on a copy, so that a failure halfway or a checkpoint meanwhile finds state and events in step. */
  private async catchUp(): Promise<void> {
    const state = structuredClone(this.detected.state);
    const events: DecodedEvent[] = [];
    const get = (route: string, query: Record<string, string | undefined>): Promise<unknown> =>
      getJson(this.remote, route, query);
    await this.feed.catchUp(state, get, (event) => void events.push(event), this.runtime.clock());
    this.detected.state = state;
    this.deliver({ ...nothingDecoded(), format: this.format, events });
  }

  private noteFault(error: NodeJS.ErrnoException): void {
    const { feed, format, detected, runtime } = this;
    const cause = error instanceof BadAnswer ? error.message : (error.code ?? error.name);
    if (cause !== this.fault)
      runtime.log.warn({ source: this.name, cause }, 'Cannot follow a server, and will try again');
    this.fault = cause;
    const now = runtime.clock();
    this.refusedSince = error.code === 'ECONNREFUSED' ? (this.refusedSince ?? now) : undefined;

    if (now - (this.refusedSince ?? now) >= GONE_AFTER_MS) {
      const events: DecodedEvent[] = [];
      // A server that went while the collector was off may well have finished its work first.
      feed.gone(detected.state, (event) => {
        events.push(event.type === 'session_ended' && !this.hasConnected ? { ...event, killed: undefined } : event);
      });
      this.deliver({ ...nothingDecoded(), format, events });
    }
    this.excuseSilence();
  }

  /** Time while the feed is disconnected does not count as silence, up to `max_silence`. It clears no stall. */
  private excuseSilence(): void {
    const { feed, format, detected } = this;
    const events: DecodedEvent[] = [];
    for (const session of feed.openSessions(detected.state)) {
      const { judged } = this.saved.sessions.get(sessionKey(format, session)) ?? {};
      if (judged?.status === 'working') events.push({ type: 'heartbeat', session });
    }
    this.deliver({ ...nothingDecoded(), format, events });
  }

  private deliver(decoded: Decoded): void {
    if (this.stopping.signal.aborted) return;
    // The server's clock may not be ours, and what it sends is happening now.
    for (const event of decoded.events) event.time = undefined;
    const cursor: Batch['cursor'] = [this.key, { offset: 0, detected: this.detected }];
    this.take?.({ decoded, place: this.name, cursor: decoded.events.length > 0 ? cursor : undefined });
  }
}
