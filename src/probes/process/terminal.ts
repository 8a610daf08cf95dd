// The terminal that a process runs in, whether it has been closed, and its title.
import type { Environment } from '../../agents/kit/agent.ts';
import type { ProcessInfo, ProcessTable } from './process-table.ts';
import { runTool } from './system-tool.ts';

export interface Terminal {
  /** As in `/dev/pts/3`. */
  tty: string;
  /** The pane's id, as in `%3`, and the socket of its server. */
  tmux?: { pane: string; socket: string };
  /** The shell that the terminal was opened with. Absent if it was opened for the agent alone, and so ends with it. */
  shell?: ProcessInfo;
}

/** `SOCKET,SERVER_PID,SESSION`. */
const TMUX = /^(\/.*),(\d+),-?\d+$/;
const RUNS_COMMAND = /^-[a-z]*c$/;

/** A shell that a person types into has no script to run, and makes each command a process group of its own. */
function isInteractiveShell(shell: ProcessInfo, job: ProcessInfo, table: ProcessTable): boolean {
  const [program, ...words] = table.commandOf?.(shell.pid) ?? [];
  if (program === undefined || shell.group === job.group) return false;
  return (words[0]?.startsWith('-') ?? true) && !words.some((word) => RUNS_COMMAND.test(word));
}

function paneOf({ pid }: ProcessInfo, first: ProcessInfo, table: ProcessTable): Terminal['tmux'] {
  const [, socket, server] = TMUX.exec(table.variableOf?.(pid, 'TMUX') ?? '') ?? [];
  // An editor that was started from a pane hands these variables on to terminals of its own.
  if (socket === undefined || Number(server) !== first.parent) return undefined;
  const pane = table.variableOf?.(pid, 'TMUX_PANE') ?? '';
  return /^%\d+$/.test(pane) ? { pane, socket } : undefined;
}

export function terminalOf(info: ProcessInfo, table: ProcessTable): Terminal | undefined {
  const { tty } = info;
  if (tty === undefined) return undefined;
  let first = info;
  for (
    let above = table.get(info.parent);
    above?.tty === tty && above.pid !== first.pid;
    above = table.get(above.parent)
  )
    first = above;
  return { tty, tmux: paneOf(info, first, table), shell: isInteractiveShell(first, info, table) ? first : undefined };
}

/** Killing an agent leaves its shell at the prompt. Closing the terminal ends both. */
export function isClosed({ shell }: Terminal, table: ProcessTable): boolean {
  if (!shell) return false;
  const now = table.get(shell.pid);
  return !now || now.isDead || now.start !== shell.start || now.tty !== shell.tty;
}

type Owner = { uid: number; gid: number } | undefined;

/** What `format` gives for each of a tmux server's panes, by its tty. */
async function listPanes(format: string, socket: string, owner: Owner, env: Environment): Promise<Map<string, string>> {
  if (!owner) return new Map();
  // A tmux client does what its server tells it to, so it must have no more rights than the server's user.
  const user = owner.uid === process.getuid?.() ? undefined : { uid: owner.uid, gid: owner.gid };
  const listed = await runTool(
    'tmux',
    ['-u', '-S', socket, 'list-panes', '-a', '-F', `#{pane_tty} ${format}`],
    env,
    user,
  );
  return new Map([...listed.matchAll(/^(\S+) (.*)$/gm)].map(([, tty = '', text = '']) => [tty, text]));
}

export function paneTitles(socket: string, owner: Owner, env: Environment): Promise<Map<string, string>> {
  return listPanes('#{pane_title}', socket, owner, env);
}

/** As in `work:2.1`. */
export function paneTargets(socket: string, owner: Owner, env: Environment): Promise<Map<string, string>> {
  return listPanes('#{session_name}:#{window_index}.#{pane_index}', socket, owner, env);
}
