import { agentNamed } from '../../agents/index.ts';
import { shellLine, UNPRINTABLE } from '../../base/shell.ts';
import type { Session } from '../../fold/session.ts';

/** Spelt so that `cd` takes it for no option and does not search `CDPATH`, and so that a last newline is kept. */
function folderWord(cwd: string): string {
  if (/^[a-z]:[\\/]/i.test(cwd)) return cwd.replaceAll('\\', '/');
  return `${cwd.startsWith('/') ? '' : './'}${cwd}${cwd.endsWith('\n') ? '/' : ''}`;
}

/** The shell line that resumes a session in its folder. There is none for an id that the agent would take for a flag. */
export function resumeLine({
  agent,
  id,
  cwd,
  source,
}: Pick<Session, 'agent' | 'id' | 'cwd' | 'source'>): string | undefined {
  if (id.startsWith('-') || UNPRINTABLE.test(id) || cwd?.includes('\0')) return undefined;
  const transcript = source?.format === agent ? source.path : undefined;
  const resume = agentNamed(agent)?.resume?.({ id, cwd, transcript });
  if (!resume) return undefined;
  const { command, folder = cwd } = resume;
  return folder === undefined
    ? shellLine(command)
    : `${shellLine(['cd', folderWord(folder)])} && ${shellLine(command)}`;
}
