// Working folders and the holders of lock files, from `lsof`, for a system with no /proc.
import { statSync } from 'node:fs';
import { exists } from './process-table.ts';

export type RunTool = (tool: string, args: string[]) => Promise<string>;

interface OpenFile {
  pid: number;
  inode?: string;
  name?: string;
}

/** No warnings, no look-ups of hosts or ports, and one field a line. */
const OPTIONS = ['-w', '-n', '-P', '-F', 'pfin'];
/** A search reads every descriptor of every process of a user, so one that nothing calls for is rare. */
const RECHECK_MS = 300_000;
/** The least time between two searches, and that after one which failed. */
const PAUSE_MS = 1000;
const RETRY_MS = 30_000;

/** In the C locale, each byte outside ASCII is printed as `\xNN`. */
function unescaped(name: string): string {
  return name.replace(/(?:\\x[0-9a-f]{2})+/g, (bytes) => Buffer.from(bytes.replaceAll('\\x', ''), 'hex').toString());
}

/** Each line starts with its field's letter. `p` begins a process, and `f` one of its files. */
function parseLsof(output: string): OpenFile[] {
  const files: OpenFile[] = [];
  let pid = 0;
  for (const line of output.split('\n')) {
    const [field, value, file] = [line[0], line.slice(1), files.at(-1)];
    if (field === 'p') pid = Number(value);
    else if (field === 'f') files.push({ pid });
    else if (field === 'i' && file) file.inode = value;
    else if (field === 'n' && file) file.name = unescaped(value);
  }
  return files;
}

/** `pids` are joined by commas. */
export async function workingFolders(pids: string, run: RunTool): Promise<Map<number, string | undefined>> {
  const files = parseLsof(await run('lsof', [...OPTIONS, '-a', '-d', 'cwd', '-p', pids]));
  return new Map(files.map(({ pid, name }) => [pid, name]));
}

function lockAt(path: string): { path: string; inode: string; uid: bigint }[] {
  try {
    const { ino, uid } = statSync(path, { bigint: true });
    return [{ path, inode: String(ino), uid }];
  } catch {
    return [];
  }
}

/** macOS does not list locks, so the holder of a lock file is taken to be the process that has it open. */
export class OpenLocks {
  /** Pids by inode. Undefined for "could not tell". */
  holders?: Map<string, number>;
  private searched = new Set<string>();
  private searchedAt = Number.NEGATIVE_INFINITY;
  private isOwed = false;

  constructor(private readonly run: RunTool) {}

  /** `mayHaveMoved` says that a session with no known process has shown life. */
  async refresh(paths: readonly string[], mayHaveMoved: boolean, now: number): Promise<void> {
    const locks = paths.flatMap(lockAt);
    if (locks.length === 0) {
      this.holders = new Map();
      this.searched.clear();
      return;
    }
    const hasNews = ({ inode }: { inode: string }): boolean => {
      const holder = this.holders?.get(inode);
      return holder === undefined ? mayHaveMoved || !this.searched.has(inode) : !exists(holder);
    };
    this.isOwed ||= locks.some(hasNews);
    const hasFailed = !this.holders && this.searchedAt > Number.NEGATIVE_INFINITY;
    if (now - this.searchedAt < (hasFailed ? RETRY_MS : this.isOwed ? PAUSE_MS : RECHECK_MS)) return;

    const before = this.holders;
    const users = [...new Set(locks.map(({ uid }) => uid))].join();
    this.searchedAt = now;
    const output = await this.run('lsof', [
      ...OPTIONS,
      '-a',
      '-u',
      users,
      '--',
      ...locks.map(({ path }) => path),
    ]).catch(() => undefined);
    this.holders = output === undefined ? undefined : new Map();
    if (!this.holders) return;
    this.isOwed = false;
    this.searched = new Set(locks.map(({ inode }) => inode));
    for (const { pid, inode } of parseLsof(output ?? '')) {
      // An indexer or a backup may have the file open for a moment too.
      if (inode && (!this.holders.has(inode) || before?.get(inode) === pid)) this.holders.set(inode, pid);
    }
  }
}
