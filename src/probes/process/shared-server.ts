// Tells apart the commands of sessions that share one server, by the variable that holds a session's id.
import { agentNamed } from '../../agents/index.ts';
import type { Session } from '../../fold/session.ts';
import type { ProcessInfo, ProcessTable } from './process-table.ts';
import type { ProcessSnapshot } from './snapshot.ts';

/** `none` is for what the server runs for itself, such as an MCP server. Undefined means "could not tell". */
export function whoseCommand(
  { pid }: ProcessInfo,
  session: Session,
  table: ProcessTable,
): 'own' | 'other' | 'none' | undefined {
  const variable = agentNamed(session.agent)?.process?.prompts?.sessionVariable;
  // What `sudo` runs belongs to another user, and is not looked into.
  if (!variable || !table.variableOf || table.ownerOf?.(pid)?.uid !== session.uid) return undefined;
  const id = table.variableOf(pid, variable);
  if (id === undefined) return table.hidesVariables?.(pid) ? undefined : 'none';
  return id === session.id || session.tools.some(({ subagent }) => subagent === id) ? 'own' : 'other';
}

/** The server's descendants, less the other sessions' commands and all that those have started. */
export function descendantsFor(session: Session, server: number, { tree, table }: ProcessSnapshot): ProcessInfo[] {
  const owners = new Map<number, 'own' | 'other'>();
  return tree.descendants(server).filter((info) => {
    const owner = owners.get(info.parent) ?? whoseCommand(info, session, table);
    if (owner === 'own' || owner === 'other') owners.set(info.pid, owner);
    return owner !== 'other';
  });
}
