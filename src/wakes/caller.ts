import { later, type Session } from '../fold/session.ts';
import { hostProcessTable } from '../probes/process/host-table.ts';
import { ownNamespace } from '../probes/process/process-table.ts';

function lastToolAt(session: Session): number {
  return session.tools.reduce((latest, tool) => later(tool.startedAt, latest), 0);
}

/** The session whose process is the nearest ancestor of `pid`. */
export async function sessionAbove(
  { pid, pid_namespace }: { pid?: number; pid_namespace?: string },
  sessions: readonly Session[],
  pidOf: (session: Session) => number | undefined,
): Promise<Session | undefined> {
  if (pid === undefined || (pid_namespace !== undefined && pid_namespace !== ownNamespace())) return undefined;
  const table = hostProcessTable();
  await table.refresh();
  const seen = new Set<number>();
  for (let at: number | undefined = pid; at && !seen.has(at); at = table.get(at)?.parent) {
    seen.add(at);
    // One server process can hold several sessions. The caller is the one that has just started a tool.
    const [session] = sessions
      .filter((each) => pidOf(each) === at)
      .sort((a, b) => lastToolAt(b) - lastToolAt(a) || b.lastEventAt - a.lastEventAt);
    if (session) return session;
  }
  return undefined;
}
