// Finds the pull requests of sessions whose agents name none, from their checkout and branch.
import type { Runtime } from '../../config/runtime.ts';
import type { Session } from '../../fold/session.ts';
import { Checkouts, type Head } from './checkouts.ts';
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

/**
 * Some agents name their branch only as they start, and some never. So the checkout's branch counts too, unless it has
 * been switched since the session last did anything.
 */
function branchesOf({ branch, lastEventAt, createdAt = lastEventAt }: Session, head: Head | undefined): string[] {
  const isOwn = head && head.switchedAt <= lastEventAt && (branch === undefined || head.switchedAt > createdAt);
  return [...new Set([branch, isOwn ? head.branch : undefined])].flatMap((each) =>
    each && each !== 'HEAD' ? each : [],
  );
}

export class Branches {
  private readonly defaults = new Map<string, string | undefined>();

  constructor(
    private readonly hostname: string,
    private readonly runtime: Pick<Runtime, 'home' | 'env'>,
  ) {}

  async wanted(sessions: Session[]): Promise<Branch[]> {
    const checkouts = new Checkouts(this.hostname, this.runtime);
    const branches = new Map<string, Branch>();
    for (const session of sessions.filter(mayOpenPull)) {
      if (!session.cwd) continue;
      const { remotes, head } = await checkouts.around(session.cwd);
      for (const branch of branchesOf(session, head)) {
        for (const repo of remotes.filter((each) => this.defaults.get(each) !== branch)) {
          const entry = branches.get(`${repo} ${branch}`) ?? { repo, branch, sessions: [] };
          entry.sessions.push({ session, remotes });
          branches.set(`${repo} ${branch}`, entry);
        }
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
