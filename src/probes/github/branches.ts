// Finds the pull requests of sessions whose agents name none, from their checkout and branch.
import type { Session } from '../../fold/session.ts';
import type { OpenPulls } from './pulls.ts';
import { remotesOf } from './remotes.ts';
import { isOpen } from './targets.ts';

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
