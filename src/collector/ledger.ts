// The collector's state, tied to its checkpoint: what is in memory here is on disk, or can be read again.
import type { Logger } from 'pino';
import { reasonOf } from '../base/errors.ts';
import type { Config } from '../config/schema.ts';
import { dropCredentials } from '../events/credentials.ts';
import type { AgentEvent } from '../events/event.ts';
import { fold } from '../fold/fold.ts';
import type { Span } from '../fold/moment.ts';
import { unlistOldSessions } from '../fold/review.ts';
import type { Session } from '../fold/session.ts';
import type { FleetState } from '../fold/state.ts';
import { type KeyValueTable, Table } from '../fold/table.ts';
import { NO_TALLY, type Total } from '../fold/totals.ts';
import { countWaiting } from '../fold/waiting.ts';
import type { Cursor } from '../ingest/files/read-file.ts';
import type { SavedScraper } from '../metrics/new-series.ts';
import type { CiReading } from '../probes/github/ci.ts';
import { Checkpoint } from '../store/checkpoint.ts';
import { DamagedCheckpoint } from '../store/frames.ts';
import { PackedTable } from '../store/packed-table.ts';
import { hasChanges, type Saved } from '../store/records.ts';
import type { Wake } from '../wakes/wake.ts';
import { newState } from './new-state.ts';
import { dropOldPlaces, dropSavedCredentials } from './retention.ts';
import { countLines, type LineCounts, type StreamCursor } from './sources/source.ts';
import { Streams } from './streams.ts';

/** Events, and what goes with them. It is also the shape of a journal entry in the checkpoint. */
interface Entry {
  events: AgentEvent[];
  /** Without it, none of the events waits for a better channel. */
  arrivedAt?: number;
  counts?: LineCounts;
  stream?: [key: string, cursor: StreamCursor];
}

/** How the files that are on disk at start-up are treated. It is saved, so a crash in a catch-up does not change it. */
type Phase = 'first_start' | 'after_loss' | 'running';

/** What a receiver knows this collector's series by. It lasts as long as the counters do. */
export interface PushIdentity {
  instance: string;
  startedAt: number;
}

/** Past this, a batch counts at once. */
const MAX_WAITING = 10_000;
const IDLE_CURSOR_MS = 3_600_000;
/** Few enough that packing them holds nothing else up. */
const PACKED_AT_ONCE = 1024;
const SHED_FROM_SESSIONS = 1500;
/** What is removed from the state stays in the checkpoint's log until that is compacted. */
const COMPACT_MS = 86_400_000;

export class NotStored extends Error {
  override readonly name = 'NotStored';
}

function withoutText(event: AgentEvent): AgentEvent {
  if ('title' in event) return { ...event, title: undefined };
  if ('detail' in event) return { ...event, detail: undefined };
  return 'reason' in event ? { ...event, reason: undefined } : event;
}

/** Table names are part of the checkpoint's format. */
function emptyTables() {
  const streams = new Streams();
  return {
    cursors: new PackedTable<Cursor>(),
    streams,
    received: streams.received,
    scrapers: new Table<SavedScraper>(),
    sleeps: new Table<Span>(),
    outages: new Table<Span>(),
    /** When anything was last `saved`, and when the checkpoint was last `compacted`. */
    clock: new Table<number>(),
    wakes: new Table<Wake>(),
    phase: new Table<Phase>(),
    ci: new Table<CiReading>(),
    push: new Table<PushIdentity>(),
  };
}

export class Ledger {
  state: FleetState;
  tables = emptyTables();
  isWritable = true;
  /** The latest look at the clock by this process. `Timekeeper` sets it. */
  now?: number;
  /** The totals as last saved, which no crash can lower. With no checkpoint at all, they are the current ones. */
  readonly savedTotals = new Map<string, Total>();
  private forgotten = new PackedTable<Session>();
  private readonly checkpoint: Checkpoint<Entry>;

  constructor(
    folder: string,
    config: Config,
    private readonly log: Logger,
  ) {
    this.state = newState(config, this.forgotten);
    this.checkpoint = new Checkpoint(folder);
    try {
      const entries = this.checkpoint.load(this.saved);
      // Releases that saved no clock also saved URLs as they came.
      if (!this.tables.clock.has('compacted')) {
        dropSavedCredentials(this.state, this.tables.streams);
        dropCredentials(entries);
      }
      this.state.watchedUntil = this.tables.clock.get('saved') ?? 0;
      for (const entry of entries) this.apply(entry);
    } catch (error) {
      if (!(error instanceof DamagedCheckpoint)) throw error;
      log.error({ file: this.checkpoint.path, cause: error.message }, 'The checkpoint is damaged, and is set aside');
      this.forgotten = new PackedTable();
      this.state = newState(config, this.forgotten);
      this.tables = emptyTables();
    }
    this.noteSaved(this.state.totals.series.keys());
    if (this.checkpoint.isLost) {
      log.warn('The checkpoint was lost: counters start from zero, and leave out what is already on disk');
      this.phase = 'after_loss';
    }
    this.commit();
  }

  get phase(): Phase {
    return this.tables.phase.get('now') ?? 'first_start';
  }

  set phase(phase: Phase) {
    this.tables.phase.set('now', phase);
  }

  /** Whether more than the passing of time is unsaved. */
  get hasUnsavedEvents(): boolean {
    const { tables, ids } = this.saved;
    const isNews = (table: KeyValueTable<unknown>): boolean =>
      table !== this.state.totals.series && table.changed.size > 0;
    return ids.hasChanges || Object.values(tables).some(isNews);
  }

  /** Folds events that their source can give again, and so need no journal entry. */
  foldRead(entry: Entry, isOld: boolean): void {
    // After a lost checkpoint, history is not counted: Prometheus would read its return as a burst of new work.
    if (this.phase === 'after_loss') this.state.tally = NO_TALLY;
    this.state.isReadingOld = isOld;
    try {
      this.apply(entry);
    } finally {
      this.state.tally = this.state.totals;
      this.state.isReadingOld = false;
    }
  }

  /** Stores the events, then folds them. Throws `NotStored` having done neither. */
  post(entry: Entry): void {
    const stored = { ...entry, events: entry.events.map(withoutText) };
    const failure = this.write(() => this.checkpoint.journal(stored, this.saved));
    if (failure !== undefined) throw new NotStored(`cannot write to ${this.checkpoint.path}: ${failure}`);
    this.apply(entry);
  }

  /**
   * Drops what has been kept long enough, and rewrites the checkpoint without it. A first catch-up ends with this too:
   * it saves thousands of sessions that it then drops, and a restart should not have to load them.
   */
  compact(): void {
    const { now, tables } = this;
    if (!this.isWritable || now === undefined) return;
    dropOldPlaces(this.state, tables, now);
    tables.clock.set('compacted', now).set('saved', now);
    this.write(() => this.checkpoint.tryToRewrite(this.saved));
  }

  /** Squeezes some of what is rarely read again. Returns whether there may be more. */
  pack(most = PACKED_AT_ONCE): boolean {
    const since = Date.now() - IDLE_CURSOR_MS;
    const hasMoreCursors = this.tables.cursors.pack(({ modified = 0 }) => modified < since, most);
    return this.forgotten.pack(() => true, most) || hasMoreCursors;
  }

  /** Keeps a long first catch-up from holding every session and cursor that it has met. */
  shedHistory(now: number): void {
    if (this.phase === 'running' || this.state.sessions.size < SHED_FROM_SESSIONS) return;
    unlistOldSessions(this.state, now, SHED_FROM_SESSIONS / 4);
    this.commit();
    this.pack(Number.POSITIVE_INFINITY);
  }

  /** Folds events that go with a change to a table, and saves both in one frame. */
  amend(events: AgentEvent[]): void {
    this.apply({ events });
    this.commit();
  }

  requireWritable(): void {
    this.tables.phase.changed.add('now');
    if (!this.commit()) throw new NotStored(`cannot write to ${this.checkpoint.path}`);
  }

  /** Returns whether everything is now on disk. */
  commit(): boolean {
    const { now, tables } = this;
    if (now !== undefined) {
      const isDue = Math.abs(now - (tables.clock.get('compacted') ?? 0)) >= COMPACT_MS;
      if (isDue && this.phase === 'running') this.compact();
      // Only beside other changes, so that a collector with nothing listed leaves the disk alone.
      if (hasChanges(this.saved)) tables.clock.set('saved', now);
    }
    const failure = this.write(() => {
      // A first catch-up ends with a rewrite, and any before that would be wasted.
      this.checkpoint.commit(this.saved, this.phase === 'running');
      if (!this.isWritable) this.checkpoint.requireRoom();
    });
    return failure === undefined;
  }

  private get saved(): Saved {
    return { tables: { ...this.state.tables, ...this.tables }, ids: this.state.ids };
  }

  private apply({ events, arrivedAt, counts, stream }: Entry): void {
    if (counts) countLines(this.state, counts);
    if (stream) this.tables.streams.save(...stream, arrivedAt);
    const mayWait = this.state.tally !== NO_TALLY && countWaiting(this.state) < MAX_WAITING;
    for (const event of events) fold(this.state, event, mayWait ? arrivedAt : undefined);
  }

  private noteSaved(keys: Iterable<string>): void {
    for (const key of keys) {
      const total = this.state.totals.series.get(key);
      if (total === undefined) this.savedTotals.delete(key);
      else this.savedTotals.set(key, typeof total === 'number' ? total : [...total]);
    }
  }

  /** Every save goes through here, which keeps `savedTotals` in step. Returns the cause of a failure. */
  private write(save: () => void): string | undefined {
    const file = this.checkpoint.path;
    const { changed } = this.state.totals.series;
    const unsaved = [...changed];
    try {
      save();
      if (!this.isWritable) this.log.info({ file }, 'The checkpoint can be saved again');
      this.isWritable = true;
      return undefined;
    } catch (error) {
      const cause = reasonOf(error);
      if (this.isWritable)
        this.log.error({ file, cause }, 'Cannot save the checkpoint: posts are refused until it can');
      this.isWritable = false;
      return cause;
    } finally {
      if (changed.size === 0 || !this.checkpoint.exists) this.noteSaved(unsaved);
    }
  }
}
