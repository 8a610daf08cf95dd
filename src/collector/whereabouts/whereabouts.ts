// What a person needs to find a session: its title, folder, branch and terminal, and how to resume it.
// Only people look at these, so they are read when one asks, and never for a scrape.
import { setTimeout as delay } from 'node:timers/promises';
import { agentNamed } from '../../agents/index.ts';
import type { Environment } from '../../agents/kit/agent.ts';
import type { Session } from '../../fold/session.ts';
import type { SessionView } from '../../fold/view.ts';
import { type Head, headOf } from '../../probes/github/checkouts.ts';
import type { ProcessProbe } from '../../probes/process/processes.ts';
import { paneTargets } from '../../probes/process/terminal.ts';
import { resumeLine } from './resume.ts';
import { TitleReader } from './titles.ts';

/** The longest that an answer waits. What is read later goes into the next one. */
const WAIT_MS = 750;
/** Asking tmux takes a process, and panes seldom move. */
const TARGETS_MS = 5000;

/** What the agent's files give, with or without a running collector. `titles` has read this session's. */
export function recordOf(
  view: SessionView,
  session: Session,
  titles: TitleReader,
): Pick<SessionView, 'title' | 'resume' | 'transcript'> {
  const { source } = session;
  return {
    title: view.title ?? titles.titleOf(session),
    resume: resumeLine(session),
    transcript: source && !agentNamed(source.format)?.database ? source.path : undefined,
  };
}

export class Whereabouts {
  private readonly titles = new TitleReader();
  private readonly heads = new WeakMap<Session, Head>();
  /** By user and socket. */
  private servers = new Map<string, { at: number; panes: string; targets?: Map<string, string> }>();
  private readonly running = new Map<string, Promise<void>>();

  constructor(
    private readonly processes: ProcessProbe,
    private readonly env: Environment,
  ) {}

  /** A part that is held up, as by a hung disk or tmux server, is waited for once and holds up no other. */
  async refresh(sessions: Session[]): Promise<void> {
    const latestFirst = sessions.toSorted((a, b) => b.lastEventAt - a.lastEventAt);
    const parts = {
      titles: () => this.titles.read(latestFirst),
      heads: () => this.readHeads(latestFirst),
      targets: () => this.readTargets(latestFirst),
    };
    for (const [name, read] of Object.entries(parts)) {
      if (this.running.has(name)) continue;
      const reading = read().finally(() => this.running.delete(name));
      this.running.set(name, Promise.race([reading, delay(WAIT_MS, undefined, { ref: false })]));
    }
    await Promise.all(this.running.values());
  }

  /** Adds to a view with details what the fold cannot know. */
  addTo(view: SessionView, session: Session): SessionView {
    const pid = this.processes.pidOf(session);
    const terminal = this.processes.terminalOf(session);
    const head = this.heads.get(session);
    const target = this.servers.get(`${session.uid}:${terminal?.tmux?.socket}`)?.targets?.get(terminal?.tty ?? '');
    return {
      ...view,
      ...recordOf(view, session, this.titles),
      // Some agents write the branch only as they start.
      branch: head && (pid !== undefined || view.branch === undefined) ? head.branch : view.branch,
      pid: pid ?? view.pid,
      terminal: terminal && { tty: terminal.tty, tmux: terminal.tmux && { ...terminal.tmux, target } },
    };
  }

  private async readHeads(sessions: Session[]): Promise<void> {
    const heads = new Map<string, Head | undefined>();
    for (const session of sessions) {
      const { cwd, uid } = session;
      const isAlive = this.processes.pidOf(session) !== undefined;
      // The folder of a session that was only posted may be another host's.
      if (cwd === undefined || !(isAlive || session.source)) continue;
      // The checkout of a session that is over may have moved on to other work.
      if (!isAlive && this.heads.has(session) && (session.ended || session.goneAt !== undefined)) continue;
      if (!heads.has(cwd)) heads.set(cwd, await headOf(cwd));
      const head = heads.get(cwd);
      // A user must not learn another's branch by naming their folder.
      if (head && (uid === undefined || uid === head.uid || uid === process.getuid?.())) this.heads.set(session, head);
    }
  }

  private async readTargets(sessions: Session[]): Promise<void> {
    const inTmux = sessions.flatMap((session) => {
      const { tmux } = this.processes.terminalOf(session) ?? {};
      return tmux ? { ...tmux, session, key: `${session.uid}:${tmux.socket}` } : [];
    });
    const servers: typeof this.servers = new Map();
    for (const { key, socket, session } of inTmux) {
      if (servers.has(key)) continue;
      const panes = inTmux
        .flatMap((each) => (each.key === key ? each.pane : []))
        .sort()
        .join();
      const known = this.servers.get(key);
      if (known?.panes === panes && performance.now() - known.at < TARGETS_MS) servers.set(key, known);
      else {
        const targets = await paneTargets(socket, this.processes.ownerOf(session), this.env).catch(() => undefined);
        servers.set(key, { at: performance.now(), panes, targets });
      }
    }
    this.servers = servers;
  }
}
