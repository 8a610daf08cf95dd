// Takes a person to a session's terminal. The only program that it runs is tmux, on a pane of this user's on this host.
import { spawnSync } from 'node:child_process';
import { statSync } from 'node:fs';
import { attempt, reasonOf } from '../base/errors.ts';
import { shellLine } from '../base/shell.ts';
import type { SessionView } from '../fold/view.ts';
import { placesOf } from '../wall/describe.ts';
import { collectorUrl } from './kit/address.ts';
import { lookUpSession, type SessionFlags } from './kit/session.ts';
import { printable } from './kit/terminal.ts';

type Terminal = NonNullable<SessionView['terminal']>;
type Pane = NonNullable<Terminal['tmux']>;

const TMUX_TIMEOUT_MS = 5000;
const THIS_HOST = /^(?:localhost|127\.[\d.]+|\[::1\])$/;

function say(...lines: string[]): void {
  process.stdout.write(lines.map((line) => `${printable(line)}\n`).join(''));
}

function tmux({ socket }: Pane, ...args: string[]) {
  return spawnSync('tmux', ['-S', socket, ...args], { encoding: 'utf8', timeout: TMUX_TIMEOUT_MS });
}

const attachArgs = ({ socket, pane }: Pane): string[] => ['-S', socket, 'attach-session', '-t', pane];

/** Why the pane cannot be switched to, if it cannot. */
function obstacleTo(pane: Pane, tty: string, url: string): string | undefined {
  if (!THIS_HOST.test(new URL(url).hostname)) return "Its tmux pane is on the collector's host.";
  const socket = attempt(() => statSync(pane.socket));
  if (!socket?.isSocket() || !/^%\d+$/.test(pane.pane)) return 'Its tmux server is gone, or is not on this host.';
  // A tmux client runs what its server tells it to.
  if (socket.uid !== process.getuid?.()) return "Its tmux server is another user's.";
  const { error, stdout } = tmux(pane, 'list-panes', '-a', '-F', '#{pane_id} #{pane_tty}');
  if (error) return `Cannot run tmux: ${reasonOf(error)}.`;
  // A new server gives the same ids to other panes.
  return stdout.split('\n').includes(`${pane.pane} ${tty}`) ? undefined : 'Its tmux pane is gone.';
}

function switchTo(pane: Pane): void {
  const name = `tmux pane ${pane.target ?? pane.pane}`;
  const ownSocket = process.env.TMUX?.replace(/,\d+,-?\d+$/, '');
  const hasSwitched = ownSocket === pane.socket && tmux(pane, 'switch-client', '-t', pane.pane).status === 0;
  tmux(pane, 'select-window', '-t', pane.pane, ';', 'select-pane', '-t', pane.pane);
  if (hasSwitched) {
    say(`Switched to ${name}.`);
  } else if (!ownSocket && process.stdin.isTTY && process.stdout.isTTY) {
    process.exitCode = spawnSync('tmux', attachArgs(pane), { stdio: 'inherit' }).status ?? 1;
  } else {
    const where = ownSocket && ownSocket !== pane.socket ? ', on another tmux server' : '';
    // Inside tmux, it refuses to attach unless this variable is unset.
    const command = [...(ownSocket ? ['env', '-u', 'TMUX'] : []), 'tmux', ...attachArgs(pane)];
    say(`It is in ${name}${where}. Attach with:`, `  ${shellLine(command)}`);
  }
}

function whereabouts(session: SessionView): string[] {
  const { title, terminal, resume } = session;
  const places = placesOf(session).filter(([name]) => name !== 'Owner');
  const facts = { Title: title, ...Object.fromEntries(places), Server: terminal?.tmux?.socket };
  const lines = Object.entries(facts).flatMap(([name, value]) => (value ? `  ${name.padEnd(11)}${value}` : []));
  const when = session.process === 'alive' ? 'It is still running. Once it has stopped, resume it' : 'Resume it';
  if (resume) lines.push(`${when} with:`, `  ${resume}`);
  return lines.length > 0 ? lines : ['Nothing says where it runs, or the collector has "details: false".'];
}

export async function gotoCommand(wanted: string, flags: SessionFlags): Promise<void> {
  const session = await lookUpSession(wanted, flags);
  const { tty = '', tmux: pane } = session.terminal ?? {};
  const obstacle = pane ? obstacleTo(pane, tty, collectorUrl(flags)) : 'It is in no tmux pane that is known.';
  if (pane && !obstacle) switchTo(pane);
  else say(`${session.short_id ?? session.id} (${session.agent}): ${obstacle}`, ...whereabouts(session));
}
