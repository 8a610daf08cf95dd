import type { EventOf, Outcome } from '../events/event.ts';
import { plainTitle } from './details.ts';
import { noteJob } from './jobs.ts';
import { labelValue } from './labels.ts';
import { abandonParks } from './parks.ts';
import type { Session } from './session.ts';
import type { Step } from './state.ts';
import { countIfTruncated } from './totals.ts';
import { closeTurn } from './turns.ts';

/** An end with no outcome, this long after the process exited, is a clean-up after a crash and must not hide it. */
const TIDIED_UP_AFTER_MS = 10_000;

export function setModel(session: Session, model: string | undefined): void {
  if (model === undefined || model === session.model) return;
  session.model = model;
  session.peakPrompt = undefined;
}

export function noteFacts({ state, session, tally }: Step, event: EventOf<'session_started' | 'session_info'>): void {
  // A subagent may work somewhere else, so it only fills in what its parent has not said.
  const isParent = event.subagent === undefined;
  const mayRename = event.project_fixed || (isParent && !session.isProjectFixed);
  if (event.project && (mayRename || !session.project)) session.project = labelValue(event.project);
  if (event.project) countIfTruncated(tally, event.project);
  if (event.project && event.project_fixed) session.isProjectFixed = true;
  if (event.user && (isParent || !session.user)) session.user = labelValue(event.user);
  if (event.user) countIfTruncated(tally, event.user);
  if (event.cwd && (isParent || !session.cwd)) session.cwd = event.cwd;
  if (event.mode && (isParent || !session.mode)) session.mode = event.mode;
  if (!isParent) return;
  session.uid = event.uid ?? session.uid;
  session.createdAt = Math.min(event.time, session.createdAt ?? event.time);
  session.branch = event.branch ?? session.branch;
  session.link = event.link ?? session.link;
  if (event.jobUrl !== undefined) session.jobUrl = event.jobUrl ?? undefined;
  if (event.job) noteJob(state, session, event.job, event.time, event.uid);
  if (event.title && state.settings.keepDetails) state.titles.set(session, plainTitle(event.title));
  // A copy of the session's log, in a copy of the agent's home, names a lock that nobody holds.
  if (!session.lockFile || event.time >= session.lastEventAt) session.lockFile = event.lock_file ?? session.lockFile;
  session.mayAsk = event.may_ask ?? session.mayAsk;
  session.showsPrompts = event.shows_prompts ?? session.showsPrompts;
  session.hidesInterrupts = event.hides_interrupts ?? session.hidesInterrupts;
  setModel(session, event.model);
  if (event.pid !== undefined && event.time >= (session.process?.at ?? 0)) {
    const known = session.process?.pid === event.pid ? session.process : undefined;
    const start = event.pid_start ?? known?.start;
    const namespace = event.pid_namespace ?? known?.namespace;
    session.process = { ...known, pid: event.pid, start, namespace, at: event.time };
  }
}

export function startSession(step: Step, event: EventOf<'session_started'>): void {
  const { session } = step;
  const { time } = event;
  const overAt = session.ended?.at ?? session.goneAt;
  const hasNewProcess = event.pid !== undefined && session.process !== undefined && event.pid !== session.process.pid;
  const isResumed = overAt === undefined ? hasNewProcess && time > session.lastSolidAt : time >= overAt;
  if (isResumed) {
    // Whatever the last process left open went with it.
    dropOpenWork(step, Math.min(time, session.lastEventAt));
    if (session.lastTurn) session.lastTurn.outcome = undefined;
    session.ended = undefined;
    session.goneAt = undefined;
    session.process = undefined;
    session.activity = undefined;
    session.signalled = undefined;
  }
  noteFacts(step, event);
  // A launch may be reported after the first signs of life that followed it.
  const isAwaitingLife = !session.signalled || (!session.turn && time > session.lastEventAt);
  if (event.expects_signal && isAwaitingLife) session.launchedAt = time;
}

export function endSession(step: Step, event: EventOf<'session_ended'>): void {
  const { session } = step;
  const { time, outcome } = event;
  if (event.pid !== undefined && session.process && session.process.pid !== event.pid) return;
  if (time < Math.max((session.turn ?? session.lastTurn)?.startedAt ?? 0, session.process?.at ?? 0)) return;
  if (event.killed) {
    session.goneAt ??= time;
  } else if (session.ended) {
    session.ended.outcome = outcome ?? session.ended.outcome;
    // The turn's start was read after the first report of this end.
    if (session.turn && outcome) closeTurn(step, time, outcome);
  } else if (outcome !== undefined || time - (session.goneAt ?? time) < TIDIED_UP_AFTER_MS) {
    session.ended = { at: time, outcome };
    dropOpenWork(step, time, outcome);
  }
}

function dropOpenWork(step: Step, time: number, outcome?: Outcome): void {
  const { session } = step;
  if (session.turn) closeTurn(step, time, outcome);
  abandonParks(step, () => true);
  session.tools = [];
  session.requests = [];
  session.launchedAt = undefined;
  session.wakeQueuedAt = undefined;
}
