import { existsSync, readFileSync, statSync } from 'node:fs';
import { homedir } from 'node:os';
import { dirname, isAbsolute, join, resolve } from 'node:path';

const MAX_CACHED = 10_000;
/** Where agents put worktrees inside a repository. It still names the repository once the worktree is deleted. */
const NESTED_WORKTREE = /[\\/]\.(?:[\w-]+[\\/])?worktrees[\\/][^\\/]+(?:[\\/].*)?$/;
const cache = new Map<string, string | undefined>();

/** The name of the repository that holds `cwd`, with worktrees folded into it, or else the folder's own name. */
export function projectOf(cwd: string): string | undefined {
  if (!cache.has(cwd)) {
    if (cache.size >= MAX_CACHED) cache.clear();
    cache.set(cwd, lastName(gitFolderOf(cwd)?.replace(/[\\/]?\.(?:git|bare)$/, '') ?? withoutWorktree(cwd)));
  }
  return cache.get(cwd);
}

function lastName(path: string): string | undefined {
  return path.split(/[\\/]/).findLast((name) => name !== '');
}

function withoutWorktree(cwd: string): string {
  const owner = cwd.replace(NESTED_WORKTREE, '');
  // Worktrees kept straight under a home belong to the agent, and are named after their repository.
  return owner === homedir() || /^\/(?:home|Users)\/[^/]+$/.test(owner) ? cwd : owner;
}

/** The git folder that all worktrees of the repository around `cwd` share. */
export function gitFolderOf(cwd: string): string | undefined {
  if (!isAbsolute(cwd)) return undefined;
  try {
    // A repository of dotfiles in the home folder must not claim every folder below it.
    for (let folder = cwd; folder !== homedir() && folder !== dirname(folder); folder = dirname(folder)) {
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
