import { existsSync, readFileSync, statSync } from 'node:fs';
import { homedir } from 'node:os';
import { basename, dirname, isAbsolute, join, resolve } from 'node:path';

const MAX_CACHED = 10_000;
/**
 * A drive letter or a share, and a drive as WSL or Cygwin mounts it. The shares that lead into WSL are left out,
 * because case matters there.
 */
const ON_WINDOWS = /^(?:[a-z]:\/|\/\/(?!(?:\?\/UNC\/)?wsl[$.])[^/]|\/(?:mnt|cygdrive)\/[a-z]\/)/i;
const USER_HOME = /^(?:\/root|(?:\/var|\/mnt\/[a-z]|[a-z]:)?\/(?:home|Users)\/[^/]+)$/i;

// The common layouts of worktrees. Their paths still name the repository once the worktree is deleted.
/** `shop/.worktrees/NAME`, `shop/.TOOL/worktrees/NAME` and the like. The group is the folder that holds them. */
const INSIDE =
  /^(.*?)\/(?:(?:\.[\w-]+[/-]|\.|(?:git|claude|codex|agent)-)?worktrees|\.worktree|\.trees|\.conductor|conductor\/workspaces)\/(.+)/i;
/** `shop.worktrees/NAME`, `shop-worktrees/NAME` and `shop__worktrees/NAME`. */
const BESIDE = /^(.*?\/[^/]*?[^/._-])(?:\.|-|__?)worktrees\/./i;
/** Folders that hold many repositories. Worktrees in one of these, or in a home, are sorted by repository. */
const WORKSPACE = /^(?:[a-z]:)?$|\/(?:code|dev|git|opt|projects|repos|src|srv|tmp|work|workspaces?)$/i;
/** `.codex/worktrees/ID/shop`, wherever that home is, and `vibe-kanban/worktrees/ID/shop`. */
const BY_ID = /\/(?:\.codex[\w.-]*|vibe-kanban)\/worktrees\/[^/]+\/([^/]+)/;

const cache = new Map<string, string | undefined>();

/** The name of the repository that holds `cwd`, with worktrees folded into it, or else the folder's own name. */
export function projectOf(cwd: string): string | undefined {
  if (!cache.has(cwd)) {
    if (cache.size >= MAX_CACHED) cache.clear();
    const path = cwd.replaceAll('\\', '/');
    const name = lastName(repositoryOf(path));
    // Lower case, and not the first spelling, so that the order of reading does not matter.
    cache.set(cwd, ON_WINDOWS.test(path) ? name?.toLowerCase() : name);
  }
  return cache.get(cwd);
}

function lastName(path: string): string | undefined {
  return path.split(/[\\/]/).findLast((name) => name !== '');
}

/** A path whose last name is the repository's. */
function repositoryOf(path: string): string {
  const byLayout = ownerByLayout(path);
  const isGoneWorktree = byLayout !== undefined && !existsSync(path);
  const git = gitFolderOf(isGoneWorktree && isAbsolute(byLayout) ? byLayout : path);
  // A tool's own folder may be a repository of settings, which has no claim on the worktrees that it held.
  const isSettings = isGoneWorktree && git !== undefined && basename(dirname(git)).startsWith('.');
  return ((isSettings ? undefined : git) ?? byLayout ?? path).replace(/[\\/]?\.(?:git|bare)$/, '');
}

/** The folder of the repository that a worktree's path names, or only its name if the path gives no more. */
function ownerByLayout(path: string): string | undefined {
  const [, afterId] = BY_ID.exec(path) ?? [];
  if (afterId !== undefined) return afterId;
  const [, holder, below = ''] = INSIDE.exec(path) ?? [];
  const beside = BESIDE.exec(holder === undefined ? path : `${holder}/`)?.[1];
  if (holder === undefined || beside !== undefined) return beside;
  const isHidden = path.startsWith('/.', holder.length);
  const isHome = holder === homedir().replaceAll('\\', '/') || USER_HOME.test(holder);
  if (!isHome && (isHidden || !WORKSPACE.test(holder))) return holder;
  return below.split('/')[0];
}

/** The git folder that all worktrees of the repository around `cwd` share. */
export function gitFolderOf(cwd: string): string | undefined {
  if (!isAbsolute(cwd)) return undefined;
  try {
    // A repository of dotfiles in the home folder must not claim every folder below it.
    for (let folder = resolve(cwd); folder !== homedir() && folder !== dirname(folder); folder = dirname(folder)) {
      const dotGit = join(folder, '.git');
      if (!existsSync(dotGit)) continue;
      const stats = statSync(dotGit);
      const link = stats.isFile() && stats.size < 4096 ? readFileSync(dotGit, 'utf8') : '';
      const shared = /^gitdir: (.+)[\\/]worktrees[\\/][^\\/]+$/.exec(link.trim())?.[1];
      return shared ? resolve(folder, shared) : dotGit;
    }
  } catch {
    // A folder that we may not look into is known by its name alone.
  }
  return undefined;
}
