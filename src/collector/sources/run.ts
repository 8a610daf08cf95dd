// The collector's side of `run`: ties a process, its launch and its exit to the sessions that its output names.
import { agentNamed } from '../../agents/index.ts';
import { withoutCredentials } from '../../events/credentials.ts';
import type { AgentEvent } from '../../events/event.ts';
import { UNKNOWN } from '../../fold/labels.ts';
import { type Session, sessionKey } from '../../fold/session.ts';
import { type Decoded, nothingDecoded } from '../../ingest/decoder.ts';
import { type PostOptions, postedBatch } from './posts.ts';
import { type JobState, jobEvents, newJobState } from './run-job.ts';
import type { RunReport } from './run-report.ts';
import { type Batch, completeLive, type SavedCursors, type StreamCursor } from './source.ts';

interface Name {
  agent: string;
  session: string;
}

/** Saved in checkpoints, with the stream's cursor. */
interface RunState {
  /** Oldest first. */
  sessions: Name[];
  /** The run's only session has a name that we made up. It is withdrawn once the agent names its own. */
  isStandIn?: boolean;
  hasRecords?: boolean;
  /** The session that the agent's files give to this process. */
  filed?: Name;
  /** The output's last word is a failure, which its agent's exit code will not show. */
  hasFailed?: boolean;
  isOver?: boolean;
  job?: JobState;
}

interface RunPost {
  report: RunReport;
  /** What the body came to. */
  events: AgentEvent[];
  /** The session of output that names none. */
  standIn: Name;
  hasProse: boolean;
  known: ReadonlyMap<string, Session>;
  /** The pid of the agent's own launcher that started a session's process. Absent for a run on another host. */
  launcherOf?: (session: Session) => number | undefined;
  now: number;
}

const MAX_SESSIONS = 256;

const keyOf = ({ agent, session }: Name): string => sessionKey(agent, session);

export interface RunOutcome extends Decoded {
  /** Whether the agent's own session has been found. */
  isNamed: boolean;
  /** The keys of the sessions that the command is running. */
  sessions: string[];
}

/** The batch to fold, if there is any news, and what to tell the sender. */
export function runBatch(
  body: Buffer,
  options: PostOptions & { stream: string },
  report: RunReport,
  {
    sessions,
    cursors,
    now,
    launcherOf,
  }: { sessions: RunPost['known']; cursors: SavedCursors } & Pick<RunPost, 'now' | 'launcherOf'>,
): { batch?: Batch; outcome: RunOutcome } {
  const session = withoutCredentials(report.session ?? options.stream, true);
  const posted = postedBatch(body, { ...options, session, isVerbatim: true }, cursors);
  const { decoded } = posted;
  const cursor: StreamCursor & { run?: RunState } = posted.cursor[1];
  cursor.run ??= { sessions: [] };
  const { run } = cursor;

  const writtenAt = report.printed_at ?? posted.writtenAt;
  const post: RunPost = {
    report,
    events: completeLive(decoded, writtenAt ?? now, now),
    standIn: { agent: options.format ?? UNKNOWN, session },
    hasProse: report.prose === true || decoded.badLines + decoded.unknownRecords > 0,
    known: sessions,
    launcherOf,
    now,
  };
  // Output that the exit overtook still counts, but launches nothing.
  const events = run.isOver ? post.events.flatMap((event) => underFiledName(event, run, post)) : runEvents(run, post);
  // What a command prints in no known format is neither counted nor logged as damage.
  const lines = decoded.format === undefined ? nothingDecoded() : decoded;
  const batch = { ...posted, decoded: { ...lines, events }, place: withoutCredentials(options.stream), writtenAt };
  const hasNews = decoded.lines + events.length > 0;
  const outcome = { ...decoded, isNamed: run.isOver || !run.isStandIn, sessions: run.sessions.map(keyOf) };
  return { batch: hasNews ? batch : undefined, outcome };
}

/** Returns the events to fold, and updates `run`. */
function runEvents(run: RunState, post: RunPost): AgentEvent[] {
  const { report, standIn, now } = post;
  if (run.isStandIn || run.sessions.length === 0)
    run.filed = findFiled(post) ?? findByTurn(run, post) ?? findLaunched(post);
  const output = post.events.flatMap((event) => underFiledName(event, run, post));
  const events: AgentEvent[] = [];

  if (run.filed && (run.isStandIn || run.sessions.length === 0)) events.push(...adopt(run, run.filed, post));
  for (const event of output) {
    const { agent, session } = event;
    const isSame = (name: Name): boolean => name.session === session && name.agent === agent;
    if (event.type === 'session_withdrawn') {
      // The exit must not list it again.
      run.sessions = run.sessions.filter((name) => !isSame(name));
      events.push(event);
      continue;
    }
    const isNew = !run.sessions.some(isSame);
    if (isNew && event.type !== 'quota') events.push(...adopt(run, { agent, session }, post, event.time));
    events.push(event);
    run.hasRecords ||= event.type !== 'quota';
    if (event.type === 'turn_started') run.hasFailed = undefined;
    if (event.type === 'session_ended' && event.outcome === 'failed')
      run.hasFailed = agentNamed(agent)?.exitsZeroOnFailure;
  }
  if (run.sessions.length === 0) events.push(...adopt(run, standIn, post));

  // Prose shows that the command is up, but not when its turns begin and end, so its silence is no hang.
  if (post.hasProse && run.isStandIn && !run.hasRecords) {
    events.push({ type: 'activity', ...standIn, time: Math.min(now, report.exit?.at ?? now), state: 'busy' });
  }
  if (report.job) {
    run.job ??= newJobState(report, now);
    const hasNewSession = events.some(({ type }) => type === 'session_started');
    events.push(...jobEvents(run.job, report, { names: run.sessions, hasNewSession, hasFailed: run.hasFailed, now }));
  }
  if (report.exit) events.push(...exitEvents(run, report.exit, now));
  return events;
}

/** Output may name no session, or come only at the end, while the agent's registry has the same process on file. */
function findFiled({ report, standIn, known }: RunPost): Name | undefined {
  const agrees = (ours?: string, theirs?: string): boolean => !ours || !theirs || ours === theirs;
  for (const { agent, id, process } of known.values()) {
    if (!process || process.pid !== report.pid || process.at < report.started_at || id === standIn.session) continue;
    if (agrees(report.pid_start, process.start) && agrees(report.pid_namespace, process.namespace)) {
      return { agent, session: id };
    }
  }
  return undefined;
}

/** If a launcher started the agent, its files name another pid. But they may report the same turn as the output does. */
function findByTurn({ sessions: [standIn] }: RunState, { known }: RunPost): Name | undefined {
  const own = standIn && known.get(keyOf(standIn));
  if (own?.turnId === undefined) return undefined;
  for (const { agent, id, turnId, fullyReported } of known.values()) {
    if (fullyReported && agent === own.agent && id !== own.id && turnId === own.turnId) return { agent, session: id };
  }
  return undefined;
}

/** Plain text reports no turn, but the command may be the launcher of the process that the files name. */
function findLaunched({ report, standIn, known, launcherOf }: RunPost): Name | undefined {
  for (const session of known.values()) {
    const { agent, id, process, ended } = session;
    if (!process || ended || process.at < report.started_at || id === standIn.session) continue;
    if (report.pid !== undefined && launcherOf?.(session) === report.pid) return { agent, session: id };
  }
  return undefined;
}

/**
 * Output that names no session may share no id with the agent's files, so once those report turns, only their calls
 * count. Its other events are a fallback too, unless they say that they are none.
 */
function underFiledName(event: AgentEvent, { filed }: RunState, { standIn, known }: RunPost): AgentEvent[] {
  if (filed?.agent !== event.agent || event.session !== standIn.session) return [event];
  if (event.type === 'session_withdrawn') return [];
  if (event.type === 'model_call' && known.get(keyOf(filed))?.fullyReported) return [];
  return [{ ...event, session: filed.session, fallback: event.fallback ?? true }];
}

function adopt(run: RunState, name: Name, { report, standIn, known, now }: RunPost, firstSeenAt = now): AgentEvent[] {
  // Records under the name that the user chose make it a real session, which only the files can rename.
  const givesWay = run.isStandIn && (!run.hasRecords || name === run.filed);
  const replaced = givesWay ? run.sessions.splice(0) : [];
  const isFirst = run.sessions.length === 0;
  run.isStandIn = isFirst && name.session === standIn.session;
  if (run.sessions.push(name) > MAX_SESSIONS) run.sessions.shift();

  const time = Math.min(isFirst ? report.started_at : firstSeenAt, firstSeenAt);
  const { project, user, link, cwd, pid, pid_start, pid_namespace } = report;
  // The agent's files know the model better than the flag does.
  const model = known.get(keyOf(name))?.fullyReported ? undefined : report.model;
  const facts = { project, project_fixed: project !== undefined, user, model, cwd, pid, pid_start, pid_namespace };
  return [
    ...replaced.map((former): AgentEvent => ({ type: 'session_withdrawn', ...former, time })),
    {
      type: 'session_started',
      ...name,
      time,
      ...facts,
      jobUrl: link ?? null,
      mode: 'headless',
      expects_signal: isFirst,
    },
  ];
}

/** These events name no pid: if a script started the agent, the agent's files know the session by another pid. */
function exitEvents(run: RunState, exit: NonNullable<RunReport['exit']>, now: number): AgentEvent[] {
  const { at } = exit;
  const ending = exit.ending === 'completed' && run.hasFailed ? 'failed' : exit.ending;
  run.isOver = true;
  const names = run.sessions.splice(0);
  return names.map((name, i) => {
    const end = { type: 'session_ended', ...name, time: Math.min(at, now) } as const;
    if (ending === 'killed') return { ...end, killed: true };
    // A script's status is that of its last agent. The earlier ones keep the outcome of their own last turn.
    return { ...end, outcome: ending === 'interrupted' || i === names.length - 1 ? ending : undefined };
  });
}
