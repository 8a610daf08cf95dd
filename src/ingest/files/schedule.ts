// Decides which files to look at: those of live sessions on every poll, and cold ones about once a minute.
// A file that a watch covers is looked at a tenth as often.
import { ChecksumIndex, checksumOf } from './checksum-index.ts';
import type { Root } from './finder.ts';
import { RoundRobin } from './round-robin.ts';
import type { Watch, WatchedFolder } from './watches.ts';

export interface Followed {
  path: string;
  root: Root;
  isDocument: boolean;
  folder: WatchedFolder;
  /** The watch that was on its folder when it was last looked at. */
  watch?: Watch;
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
export function newFollowed(path: string, root: Root, isDocument: boolean, folder: WatchedFolder): Followed {
  return {
    path,
    root,
    isDocument,
    folder,
    watch: undefined,
    activeAt: 0,
    size: undefined,
    changed: undefined,
    session: undefined,
    missingSince: undefined,
    retryAt: undefined,
  };
}

/** Whether nothing is left to do for the file until its folder's watch reports it. */
export function isCovered(file: Followed): boolean {
  return file.watch !== undefined && file.watch === file.folder.watch && file.size !== undefined;
}

export const POLL_MS = 500;
/** Every folder, and every file that no watch covers, is looked at within this time. */
export const ROUND_MS = 57_000;
const COVERED_SLOWDOWN = 10;
const HOT_MS = 120_000;
/** The latest files to have been written are the likeliest to be taken up again. */
const RECENT_FILES = 64;
const RECENT_ROUND_MS = 3000;
/** A session's own log and registry entry, and its latest subagents. */
const HOT_FILES_PER_SESSION = 4;

const newestFirst = (a: Followed, b: Followed): number => b.activeAt - a.activeAt;

export class Schedule {
  readonly files = new Map<string, Followed>();
  /** How many files each root has. */
  readonly counts = new Map<Root, number>();
  private readonly turns = new RoundRobin(this.files);
  private readonly coveredTurns = new RoundRobin(this.files);
  private readonly bySession = new ChecksumIndex<Followed>();
  private readonly recent = new Set<Followed>();
  private readonly recentTurns = new RoundRobin(this.recent);
  private readonly hot = new Set<Followed>();
  private readonly hotTurns = new RoundRobin(this.hot);

  constructor(private readonly liveSessions: () => Iterable<string>) {}

  /** By checksum, so it may hold another session's too. */
  filesOf(session: string): Followed[] {
    return this.bySession.get(checksumOf(session));
  }

  add(file: Followed): void {
    this.files.set(file.path, file);
    this.counts.set(file.root, (this.counts.get(file.root) ?? 0) + 1);
  }

  remove(file: Followed): void {
    this.files.delete(file.path);
    const left = (this.counts.get(file.root) ?? 0) - 1;
    if (left > 0) this.counts.set(file.root, left);
    else this.counts.delete(file.root);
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

  /** The hot files that no watch covers, and those of the others whose turn has come in one poll. */
  dueHotFiles(): Followed[] {
    const due = this.hotTurns.next(1 / COVERED_SLOWDOWN).filter(isCovered);
    for (const file of this.hot) {
      file.folder.isLive = true;
      if (!isCovered(file)) due.push(file);
    }
    return due;
  }

  /** The files that are not hot, and whose turn has come in this time. It also works out afresh which are hot. */
  otherFiles(elapsedMs: number): Followed[] {
    if (this.recent.size > RECENT_FILES) {
      for (const file of [...this.recent].sort(newestFirst).slice(RECENT_FILES)) this.recent.delete(file);
    }
    const since = Date.now() - HOT_MS;
    const live = new Set<Followed>();
    for (const session of this.liveSessions()) {
      const files = this.filesOf(session).sort(newestFirst);
      for (const [i, file] of files.entries()) if (i < HOT_FILES_PER_SESSION || file.isDocument) live.add(file);
    }
    // Changed in place, so that each file keeps its turn.
    for (const file of this.hot)
      if (file.activeAt <= since && !file.missingSince && !live.has(file)) this.hot.delete(file);
    for (const file of live) this.hot.add(file);
    const due = [...this.recentTurns.next(elapsedMs / RECENT_ROUND_MS), ...this.turns.next(elapsedMs / ROUND_MS)];
    const covered = this.coveredTurns.next(elapsedMs / ROUND_MS / COVERED_SLOWDOWN).filter(isCovered);
    return [...due.filter((file) => !isCovered(file)), ...covered].filter((file) => !this.hot.has(file));
  }
}
