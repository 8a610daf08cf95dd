// The prompt probe: whether an agent whose files show no approvals is asking for one, or runs the command already.
import { agentNamed } from '../../agents/index.ts';
import type { Environment, ProcessMatcher, PromptSigns } from '../../agents/kit/agent.ts';
import type { ProbeFacts } from '../../fold/moment.ts';
import { pendingRequests } from '../../fold/requests.ts';
import { later, type Session } from '../../fold/session.ts';
import { toolsOfTurn } from '../../fold/silence.ts';
import { currentTurn } from '../../fold/turns.ts';
import type { Probe } from '../runner.ts';
import type { Match } from './finder.ts';
import type { ProcessInfo } from './process-table.ts';
import type { ProcessProbe } from './processes.ts';
import { whoseCommand } from './shared-server.ts';
import type { ProcessSnapshot } from './snapshot.ts';
import { paneTitles } from './terminal.ts';

type PromptFacts = Pick<ProbeFacts, 'shows' | 'commandAt' | 'hasNoCommand' | 'commandTools' | 'allowedAt'>;

/** Most calls are over by now, and so is what an agent runs for itself, such as `git` or a hook. */
const SETTLE_MS = 1000;
/** A row's time and a process's start come from different clocks. */
const CLOCK_SLACK_MS = 250;
/** A prompt opens straight after a call is made, and is most often answered soon. Later looks are further apart. */
const EARLY_MS = 30_000;
const LOOK_MS = { early: 2000, late: 5000 };
/** Asking tmux costs a process, so a title is read again only this often unless something has changed. */
const TITLE_MS = { early: 4000, late: 20_000 };

interface Watch {
  /** When the calls in question were made. */
  calledAt: number;
  command?: ProcessInfo;
  commandSeenAt?: number;
  title?: ReturnType<PromptSigns['stateOf']>;
  titleAt?: number;
  facts: PromptFacts;
}

interface Subject {
  session: Session;
  match: Match;
  matcher: ProcessMatcher;
  watch: Watch;
}

/** When the oldest call was made that may be waiting for a person. */
function calledAt(session: Session, { writesCallsLate }: PromptSigns): number | undefined {
  const turn = currentTurn(session);
  const asked = pendingRequests(session).filter(({ kind }) => kind === 'permission');
  if (asked.length > 0) return Math.max(...asked.map(({ at }) => at));
  const tools = toolsOfTurn(session, turn);
  if (tools.length > 0) return Math.min(...tools.map(({ startedAt }) => startedAt));
  // Only the title tells a model that hangs from a call that a person has interrupted.
  if (turn && session.hidesInterrupts) return session.lastSolidAt;
  return !turn && writesCallsLate && session.lastTurn?.outcome === 'completed' ? session.lastTurn.endedAt : undefined;
}

/** The processes that the agent has started since the call, oldest first. In a server they may be any session's. */
function newCommands({ session, match, matcher, watch }: Subject, { table, tree }: ProcessSnapshot): ProcessInfo[] {
  const agents = new Set([match.pid]);
  const commands: ProcessInfo[] = [];
  for (const info of match.pid === undefined ? [] : tree.descendants(match.pid)) {
    if (!agents.has(info.parent) || info.isDead) continue;
    const isOwn = table.ownerOf?.(info.pid)?.uid === session.uid;
    const role = isOwn ? matcher.roleOf(table.commandOf?.(info.pid) ?? []) : undefined;
    const isNew = (info.startedAt ?? 0) + (table.startStepMs ?? 0) >= watch.calledAt - CLOCK_SLACK_MS;
    if (role === 'helper' || (role && !isNew)) agents.add(info.pid);
    else if (isNew) commands.push(info);
  }
  return commands.sort((a, b) => (a.startedAt ?? 0) - (b.startedAt ?? 0));
}

/** The session's command. `unsure` is one that does not show whose it is, while other sessions wait for theirs too. */
function commandOf(
  subject: Subject,
  subjects: readonly Subject[],
  snapshot: ProcessSnapshot,
): ProcessInfo | 'unsure' | undefined {
  const { session, match } = subject;
  const commands = newCommands(subject, snapshot);
  if (match.role !== 'server') return commands[0];
  const owners = commands.map((info) => whoseCommand(info, session, snapshot.table));
  const own = commands[owners.indexOf('own')];
  const hidden = commands[owners.indexOf(undefined)];
  const isShared = subjects.some((other) => other !== subject && other.match.pid === match.pid);
  return own ?? (hidden && isShared ? 'unsure' : hidden);
}

export class PromptProbe implements Probe {
  readonly name = 'prompt';
  readonly intervalMs = 1000;
  private watches = new Map<Session, Watch>();
  private lookedAt = Number.NEGATIVE_INFINITY;
  private failure?: unknown;

  constructor(
    private readonly processes: ProcessProbe,
    private readonly sessions: () => Iterable<Session>,
    private readonly env: Environment,
  ) {}

  factsOf(session: Session): PromptFacts | undefined {
    const signs = agentNamed(session.agent)?.process?.prompts;
    const watch = this.watches.get(session);
    if (!signs || !watch) return undefined;
    // The session may have moved on since the last run.
    return watch.calledAt === calledAt(session, signs) ? watch.facts : undefined;
  }

  async run(now: number): Promise<void> {
    const subjects = this.subjects(now);
    if (subjects.length === 0) this.failure = undefined;
    const isEarly = subjects.some(({ watch }) => now - watch.calledAt < EARLY_MS);
    if (subjects.length > 0 && Math.abs(now - this.lookedAt) >= LOOK_MS[isEarly ? 'early' : 'late']) {
      this.lookedAt = now;
      await this.look(subjects, this.processes.snapshot, now);
    }
    if (this.failure) throw this.failure;
  }

  private subjects(now: number): Subject[] {
    const before = this.watches;
    this.watches = new Map();
    const subjects: Subject[] = [];
    for (const session of this.sessions()) {
      const matcher = agentNamed(session.agent)?.process;
      const at = matcher?.prompts && calledAt(session, matcher.prompts);
      const match = at === undefined ? undefined : this.processes.liveMatchOf(session);
      if (!matcher || at === undefined || !match || match.role === 'headless' || now - at < SETTLE_MS) continue;
      const last = before.get(session);
      const watch = last?.calledAt === at ? last : { calledAt: at, facts: {} };
      this.watches.set(session, watch);
      // A turn that seemed to end, and has shown nothing since, did end.
      const { shows, commandAt, hasNoCommand } = watch.facts;
      const isQuiet = hasNoCommand !== undefined && shows === undefined && commandAt === undefined;
      const isOver = isQuiet && !currentTurn(session) && session.requests.length === 0 && now - at >= EARLY_MS;
      if (!isOver) subjects.push({ session, match, matcher, watch });
    }
    return subjects;
  }

  private async look(subjects: Subject[], snapshot: ProcessSnapshot, now: number): Promise<void> {
    for (const subject of subjects) {
      const { watch } = subject;
      const { command: before } = watch;
      const same = before && snapshot.table.get(before.pid);
      const isRunning = same && same.start === before.start && !same.isDead;
      const found = isRunning ? before : commandOf(subject, subjects, snapshot);
      watch.command = found && found !== 'unsure' && now - (found.startedAt ?? 0) >= SETTLE_MS ? found : undefined;
      if (watch.command || found === 'unsure') watch.commandSeenAt = now;
      if (watch.command !== before) watch.titleAt = undefined;
    }
    await this.readTitles(subjects, snapshot, now);
    for (const subject of subjects) subject.watch.facts = factsOf(subject, snapshot, now);
  }

  /** One call of tmux serves all of a server's panes. */
  private async readTitles(subjects: Subject[], { table }: ProcessSnapshot, now: number): Promise<void> {
    const isDue = ({ watch }: Subject): boolean =>
      Math.abs(now - (watch.titleAt ?? 0)) >= TITLE_MS[now - watch.calledAt < EARLY_MS ? 'early' : 'late'];
    const byServer = new Map<string, Subject[]>();
    for (const subject of subjects) {
      const socket = subject.match.terminal?.tmux?.socket;
      const key = `${subject.session.uid}:${socket}`;
      if (socket === undefined) subject.watch.title = undefined;
      else byServer.set(key, [...(byServer.get(key) ?? []), subject]);
    }
    const due = [...byServer.values()].filter((shown) => shown.some(isDue));
    if (due.length > 0 || byServer.size === 0) this.failure = undefined;
    const read = async (shown: Subject[]): Promise<void> => {
      const { pid = 0, terminal } = shown[0]?.match ?? {};
      const titles = await paneTitles(terminal?.tmux?.socket ?? '', table.ownerOf?.(pid), this.env).catch((error) => {
        this.failure = error;
      });
      for (const { match, matcher, watch } of shown) {
        // A stopped process cannot change its title.
        const isStale = table.get(match.paired?.pid ?? match.pid ?? 0)?.isStopped;
        const title = isStale ? undefined : titles?.get(match.terminal?.tty ?? '');
        const state = title === undefined ? undefined : matcher.prompts?.stateOf(title);
        if (watch.title === 'asking' && state === 'working') watch.facts.allowedAt = now;
        watch.title = state;
        watch.titleAt = now;
      }
    };
    await Promise.all(due.map(read));
  }
}

/** Whether an open call that starts no process, and asks nobody, may be what keeps the others open. */
function awaitsOtherCall(session: Session, signs: PromptSigns | undefined): boolean {
  if (!signs?.endsCallsTogether) return false;
  const tools = toolsOfTurn(session, currentTurn(session));
  return tools.some(({ tool, mayAsk }) => !mayAsk && !signs.commandTools?.includes(tool));
}

function factsOf({ session, match, matcher, watch }: Subject, { table }: ProcessSnapshot, now: number): PromptFacts {
  const { command, commandSeenAt = 0, title, facts } = watch;
  // What runs then is the person's own, such as an editor.
  if (title === 'idle') return { hasNoCommand: false };
  // One call may run several commands in a row.
  const isBetweenCommands = now - commandSeenAt < EARLY_MS;
  const isListedSince = now - (table.ageMs?.() ?? 0) - watch.calledAt >= SETTLE_MS;
  const provesNothing = matcher.prompts?.runsWithoutSign?.(table.commandOf?.(match.pid ?? 0) ?? []);
  const commandAt = command && later(watch.calledAt, command.startedAt);
  return {
    shows: title === 'asking' && command && matcher.prompts?.flagsQuietCommands ? undefined : title,
    commandAt,
    hasNoCommand:
      isListedSince &&
      !isBetweenCommands &&
      !provesNothing &&
      !awaitsOtherCall(session, matcher.prompts) &&
      (match.terminal !== undefined || match.role === 'server'),
    commandTools: matcher.prompts?.commandTools,
    allowedAt: facts.allowedAt,
  };
}
