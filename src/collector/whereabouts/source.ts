import { agentNamed } from '../../agents/index.ts';
import { withSlashes } from '../../base/paths.ts';
import type { Session } from '../../fold/session.ts';

/** Takes a file that told of a session as the place where it is recorded, if it is. Returns whether that is news. */
export function offerSource(session: Session, file: string, format: string, isDatabase = false): boolean {
  const path = withSlashes(file);
  if (session.source?.path === path) return false;
  if (!isDatabase && agentNamed(format)?.isTranscript?.(path, session.id) === false) return false;
  // A script's events about an agent's session do not take the place of the agent's own record.
  if (format !== session.agent && session.source?.format === session.agent) return false;
  session.source = { path, format };
  return true;
}
