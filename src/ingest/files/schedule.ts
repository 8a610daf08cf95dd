// Decides which files to look at: those of live sessions on every poll, and cold ones about once a minute.
import { ChecksumIndex, checksumOf } from './checksum-index.ts';
import type { Root } from './finder.ts';
import { RoundRobin } from './round-robin.ts';

export interface Followed {
  path: string;
  root: Root;
  isDocument: boolean;
  /** Its modification time. */
  activeAt: number;
  /** Its size and change time when it was last queued for reading. */
  size?: number;
  changed?: number;
  /** The checksum of the key of the session that it last spoke of. */
  session?: number;
  missingSince?: number;
  retryAt?: number;
}

/** V8 stores an object compactly if it has all its keys from the start, and there is one of these for every file. */
export function newFollowed(path: string, root: Root, isDocument: boolean): Followed {
  return {
    path,
    root,
    isDocument,
    activeAt: 0,
    size: undefined,
    changed: undefined,
    session: undefined,
    missingSince: undefined,
    retryAt: undefined,
  };
}

export const POLL_MS = 500;
/** Every file and folder is looked at within this time. */
export const ROUND_MS = 57_000;
const HOT_MS = 120_000;
/** The latest files to have been written are the likeliest to be taken up again. */
const RECENT_FILES = 64;
const RECENT_ROUND_MS = 3000;
/** A session's own log and registry entry, and its latest subagents. */
const HOT_FILES_PER_SESSION = 4;

const newestFirst = (a: Followed, b: Followed): number => b.activeAt - a.activeAt;

export class Schedule {
  readonly files = new Map<string, Followed>();
  private readonly turns = new RoundRobin(this.files);
  private readonly bySession = new ChecksumIndex<Followed>();
  private readonly recent = new Set<Followed>();
  private readonly recentTurns = new RoundRobin(this.recent);
  private hot = new Set<Followed>();

  constructor(private readonly liveSessions: () => Iterable<string>) {}

  /** By checksum, so it may hold another session's too. */
  filesOf(session: string): Followed[] {
    return this.bySession.get(checksumOf(session));
  }

  remove(file: Followed): void {
    this.files.delete(file.path);
    this.recent.delete(file);
    this.hot.delete(file);
    this.link(file, undefined);
  }

  noteActivity(file: Followed, time: number): void {
    file.activeAt = time;
    this.recent.add(file);
    if (Date.now() - time < HOT_MS) this.hot.add(file);
  }

  link(file: Followed, key: string | undefined): void {
    const session = key === undefined ? undefined : checksumOf(key);
    if (file.session === session) return;
    if (file.session !== undefined) this.bySession.remove(file.session, file);
    file.session = session;
    if (session !== undefined) this.bySession.add(session, file);
  }

  hotFiles(): Iterable<Followed> {
    return this.hot;
  }

  /** The files that are not hot, and whose turn has come in this time. It also works out afresh which are hot. */
  otherFiles(elapsedMs: number): Followed[] {
    if (this.recent.size > RECENT_FILES) {
      for (const file of [...this.recent].sort(newestFirst).slice(RECENT_FILES)) this.recent.delete(file);
    }
    const since = Date.now() - HOT_MS;
    this.hot = new Set([...this.hot].filter((file) => file.activeAt > since || file.missingSince));
    for (const session of this.liveSessions()) {
      const files = this.filesOf(session).sort(newestFirst);
      for (const [i, file] of files.entries()) if (i < HOT_FILES_PER_SESSION || file.isDocument) this.hot.add(file);
    }
    const due = [...this.recentTurns.next(elapsedMs / RECENT_ROUND_MS), ...this.turns.next(elapsedMs / ROUND_MS)];
    return due.filter((file) => !this.hot.has(file));
  }
}
