// What the finder is going to ask of the process table about a set of sessions.
import { agentNamed } from '../../agents/index.ts';
import type { Session } from '../../fold/session.ts';
import type { ProcessFinder } from './finder.ts';
import { ownNamespace, type Wanted } from './process-table.ts';

export function wantedBy(sessions: readonly Session[], finder: ProcessFinder): Wanted {
  const agents = new Set(sessions.map(({ agent }) => agent));
  const matchers = [...agents].flatMap((agent) => agentNamed(agent)?.process ?? []);
  const users = new Set(sessions.map(({ uid }) => uid));
  const namespace = ownNamespace();
  return {
    pids: sessions.flatMap(({ process }) => (process && process.namespace === namespace ? process.pid : [])),
    lockFiles: sessions.flatMap(({ lockFile }) => lockFile ?? []),
    isSearching: sessions.some((session) => finder.isLost(session)),
    roleOf: (command, uid) =>
      users.has(uid) ? matchers.map((matcher) => matcher.roleOf(command)).find(Boolean) : undefined,
    variables: new Set(['TMUX', 'TMUX_PANE', ...matchers.flatMap(({ prompts }) => prompts?.sessionVariable ?? [])]),
  };
}
