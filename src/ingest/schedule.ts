// Decides which files to look at: those of live sessions on every poll, and cold ones about once a minute.
import type { Root } from './roots.ts';
import { Rota } from './rota.ts';

export interface Followed {
  path: string;
  root: Root;
  isDocument: boolean;
  /** Its modification time. */
  activeAt: number;
  /** Its size and change time when it was last queued for reading. */
  size?: number;
  changed?: number;
  /** The key of the session that it last spoke of. */
  session?: string;
  missingSince?: number;
  retryAt?: number;
}

export const POLL_MS = 500;
/** Every file and folder is looked at within this time. */
export const ROUND_MS = 54_000;
const HOT_MS = 120_000;
const RECENT_FILES = 64;
/** A session's own log and registry entry, and its latest subagents. */
const HOT_FILES_PER_SESSION = 4;

const newestFirst = (a: Followed, b: Followed): number => b.activeAt - a.activeAt;

export class Schedule {
  readonly files = new Map<string, Followed>();
  private readonly rota = new Rota(this.files);
  private readonly bySession = new Map<string, Followed[]>();
  private readonly recent = new Set<Followed>();
  private hot = new Set<Followed>();

  constructor(private readonly liveSessions: () => Iterable<string>) {}

  add(file: Followed): void {
    this.files.set(file.path, file);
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

  link(file: Followed, session: string | undefined): void {
    if (file.session === session) return;
    if (file.session !== undefined) {
      const rest = this.bySession.get(file.session)?.filter((other) => other !== file) ?? [];
      if (rest.length > 0) this.bySession.set(file.session, rest);
      else this.bySession.delete(file.session);
    }
    file.session = session;
    if (session !== undefined && !this.bySession.get(session)?.push(file)) this.bySession.set(session, [file]);
  }

  hotFiles(): Iterable<Followed> {
    return this.hot;
  }

  /** The recent files that are not hot, and this share of all. It also works out afresh which files are hot. */
  otherFiles(share: number): Followed[] {
    if (this.recent.size > RECENT_FILES) {
      for (const file of [...this.recent].sort(newestFirst).slice(RECENT_FILES)) this.recent.delete(file);
    }
    const since = Date.now() - HOT_MS;
    this.hot = new Set([...this.hot].filter((file) => file.activeAt > since || file.missingSince));
    for (const session of this.liveSessions()) {
      const files = this.bySession.get(session)?.sort(newestFirst) ?? [];
      for (const [i, file] of files.entries()) if (i < HOT_FILES_PER_SESSION || file.isDocument) this.hot.add(file);
    }
    return [...this.recent, ...this.rota.next(share)].filter((file) => !this.hot.has(file));
  }
}
