// Finds the pull requests of sessions whose agents name none, from their checkout and branch.
import { readFile } from 'node:fs/promises';
import { join } from 'node:path';
import { gitFolderOf } from '../../base/repository.ts';
import { REPOSITORY } from '../../config/github.ts';
import type { Session } from '../../fold/session.ts';
import { isOpen } from './ci.ts';
import type { OpenPulls } from './pulls.ts';

export interface Branch {
  repo: string;
  branch: string;
  /** Each session on it, with the repositories that its checkout can push to. */
  sessions: { session: Session; remotes: string[] }[];
}

/** It has none, or has worked on since the last one closed. */
function mayOpenPull({ ended, pulls, lastEventAt }: Session): boolean {
  return !ended && pulls.every((pull) => !isOpen(pull) && pull.changedAt < lastEventAt);
}

export class Branches {
  private readonly defaults = new Map<string, string | undefined>();

  constructor(private readonly hostname: string) {}

  async wanted(sessions: Session[]): Promise<Branch[]> {
    const remotesByFolder = new Map<string, string[]>();
    const branches = new Map<string, Branch>();
    for (const session of sessions.filter(mayOpenPull)) {
      const { cwd, branch } = session;
      if (!cwd || !branch || branch === 'HEAD') continue;
      const remotes = remotesByFolder.get(cwd) ?? (await remotesOf(cwd, this.hostname));
      remotesByFolder.set(cwd, remotes);
      for (const repo of remotes.filter((each) => this.defaults.get(each) !== branch)) {
        const entry = branches.get(`${repo} ${branch}`) ?? { repo, branch, sessions: [] };
        entry.sessions.push({ session, remotes });
        branches.set(`${repo} ${branch}`, entry);
      }
    }
    return [...branches.values()];
  }

  /** Leaves out the default branch, which everyone shares, and strangers' forks with a branch of the same name. */
  matches({ repo, branch, sessions }: Branch, { defaultBranch, heads }: OpenPulls): [Session, pr: number][] {
    this.defaults.set(repo, defaultBranch);
    if (branch === defaultBranch) return [];
    return sessions.flatMap(({ session, remotes }) =>
      heads
        .filter((head) => remotes.includes(head.headRepository?.nameWithOwner.toLowerCase() ?? ''))
        .map((head): [Session, number] => [session, head.number]),
    );
  }
}

const REMOTE_URL = /^\s*\[remote\s+"[^"\n]*"\][^[]*?^\s*url\s*=\s*"?([^\s"]+)/gim;
/** `https://host/owner/name`, `ssh://git@host:22/owner/name.git` and `git@host:owner/name.git`. */
const ADDRESS = /^(?:\w+:\/\/(?:[^/]*@)?([^/:]+)(?::\d+)?\/|(?:[^/@]*@)?([^/:]+):\/?)(.+?)(?:\.git)?\/?$/;

/** The repositories on `hostname` that the checkout around `cwd` has as remotes, in lower case. */
async function remotesOf(cwd: string, hostname: string): Promise<string[]> {
  const folder = gitFolderOf(cwd);
  const config = folder ? await readFile(join(folder, 'config'), 'utf8').catch(() => '') : '';
  const repos = [...config.matchAll(REMOTE_URL)].flatMap(([, url = '']) => {
    const [, urlHost, sshHost, repo = ''] = ADDRESS.exec(url.toLowerCase()) ?? [];
    return (urlHost ?? sshHost) === hostname && REPOSITORY.test(repo) ? repo : [];
  });
  return [...new Set(repos)];
}
