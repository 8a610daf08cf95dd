// The one place where status is decided. Everything else repeats it.
import { jobVerdict } from './jobs.ts';
import { awakeSince, isParkPending, type Moment, type ProbeFacts, parkDeadline } from './moment.ts';
import { PARK_RULES } from './parks.ts';
import { bucketOf } from './pull-requests.ts';
import { pendingRequests, withUnreportedAnswers } from './requests.ts';
import {
  type InputRequest,
  later,
  type OpenTool,
  type Park,
  type Session,
  type StallReason,
  type Status,
  type Turn,
} from './session.ts';
import {
  isHeldForPrompt,
  longSilence,
  longToolActivity,
  type Silence,
  type ToolActivity,
  toolsOfTurn,
} from './silence.ts';
import type { StatusLimits } from './state.ts';
import { currentTurn, isBusyByRegistry, likelyEnd, turnAt } from './turns.ts';

/** What lies behind a status, where the status and its stall reason would suggest something else. */
export type Cause =
  'unseen_prompt' | 'usage_limit' | 'queued_notice' | 'suspended' | 'job_timed_out' | 'job_vanished' | ToolActivity;

/** A row of the table in docs/status.md. */
export type Rule = 1 | 2 | 3 | 4 | 5 | 6 | 7 | 8 | 9 | 10 | 11 | 12 | 13 | 14 | 15 | 16 | 17;

export interface Verdict {
  rule: Rule;
  status: Status;
  reason?: StallReason;
  cause?: Cause;
  /** When the status began, as far as the session's events show. */
  since: number;
  /** The evidence fits another status too, and this one is the likelier in real sessions. */
  isInferred?: boolean;
  /** For `needs_input`: what the person must do, and the request or tool that has its detail. */
  request?: { kind: InputRequest['kind'] | 'usage_limit' | 'suspended'; about?: InputRequest | OpenTool };
  /** Set when an open turn is past `hang_timeout`, excused or not. */
  silence?: Silence;
}

const stalled = (rule: Rule, reason: StallReason, since: number): Verdict => ({
  rule,
  status: 'stalled',
  reason,
  since,
});

/** How long a call may stay open with no command running before it is taken to be at a prompt, by how likely one is. */
const NO_COMMAND_MS = { likely: 5000, possible: 30_000 };
const CURED_BY_CONTINUING: ReadonlySet<unknown> = new Set<StallReason>(['hung', 'park_overdue', 'never_booted']);

/** The first rule that matches wins. */
export function status(session: Session, probes: ProbeFacts, moment: Moment): Verdict {
  const turn = turnAt(session, moment);
  const final = finalVerdict(session, turn, probes, moment);
  if (final) return final;

  // The kernel goes on receiving for a stopped process, which reads none of it.
  const facts = probes.stopped ? { stopped: probes.stopped, isHeadless: probes.isHeadless } : probes;
  const verdict = liveVerdict(withUnreportedAnswers(session, facts), turn, facts, moment);
  const isHeldUp =
    verdict.status === 'working' || CURED_BY_CONTINUING.has(verdict.reason) || (verdict.isInferred && turn);
  if (probes.stopped !== 'suspended' || !isHeldUp) return verdict;
  return { rule: 3, status: 'needs_input', cause: 'suspended', since: moment.now, request: { kind: 'suspended' } };
}

function liveVerdict(session: Session, turn: Turn | undefined, probes: ProbeFacts, moment: Moment): Verdict {
  const { limits } = moment;
  const { launchedAt, failures } = session;

  const blocked = blockingRequest(session, turn);
  if (blocked)
    return { rule: 3, status: 'needs_input', since: blocked.at, request: { kind: blocked.kind, about: blocked } };
  if (probes.shows === 'asking') {
    const [about] = toolsOfTurn(session, turn);
    return { rule: 3, status: 'needs_input', since: session.lastSolidAt, request: { kind: 'permission', about } };
  }

  if (launchedAt !== undefined && awakeSince(launchedAt, moment) >= limits.boot_grace) {
    return stalled(4, 'never_booted', launchedAt + limits.boot_grace);
  }

  const silence = turn && longSilence(session, turn, probes, moment);
  const overdue = session.parks.find((park) => isOverdue(session, park, turn, moment));
  if (overdue) return { ...overdueVerdict(session, overdue, limits), silence };
  // Some agents write a call only once it is over, and until then its turn seems to have ended.
  if (!turn && probes.commandAt !== undefined) return { rule: 10, status: 'working', since: probes.commandAt };
  // A turn that is over though nothing has ended it was inferred to be, and so is whatever follows from that.
  if (!turn) return { ...verdictBetweenTurns(session, moment), isInferred: currentTurn(session) && true };

  const isUnexcused = silence && !silence.excuse;
  const isOverlong = isUnexcused || isHeldForPrompt(session, turn, probes, moment);
  const about =
    mayAskUnseen(session, probes) &&
    (probes.commandAt === undefined
      ? (toolWithoutCommand(session, turn, probes, moment) ??
        (isOverlong && toolAwaitingPermission(session, turn, probes)))
      : isUnexcused && toolBesideCommand(session, turn));
  if (about) {
    const request = { kind: 'permission', about } as const;
    return {
      rule: 7,
      status: 'needs_input',
      cause: 'unseen_prompt',
      since: about.startedAt,
      isInferred: true,
      request,
    };
  }
  if (isUnexcused && mayBeInterrupted(session, turn, probes)) {
    return { rule: 8, status: 'idle', since: silence.since, isInferred: true };
  }
  if (isUnexcused) return { ...stalled(8, 'hung', silence.since + limits.hang_timeout), silence };
  if (failures && failures.count >= limits.loop_threshold) return { ...stalled(9, 'looping', failures.at), silence };
  const cause = longToolActivity(session, turn, probes, moment);
  return { rule: 10, status: 'working', cause, since: Math.max(turn.startedAt, session.answeredAt ?? 0), silence };
}

function overdueVerdict(session: Session, park: Park, limits: StatusLimits): Verdict {
  const since = parkDeadline(park, limits) + limits.park_grace;
  if (!park.needsResume) return stalled(6, 'park_overdue', since);
  // Nobody is there to resume a headless session.
  if (session.mode === 'headless') return { ...stalled(5, 'failed', since), cause: 'usage_limit' };
  return { rule: 5, status: 'needs_input', cause: 'usage_limit', since, request: { kind: 'usage_limit' } };
}

/** Whether a person could be asked with nothing to show it. */
function mayAskUnseen(session: Session, probes: ProbeFacts): boolean {
  if (session.mode === 'headless' || session.showsPrompts || isBusyByRegistry(session)) return false;
  return !probes.isHeadless && probes.shows !== 'working';
}

/** Agents time out on a silent model and say so, so a silence this long is more likely an interrupt that left no trace. */
function mayBeInterrupted(session: Session, turn: Turn, probes: ProbeFacts): boolean {
  if (!session.hidesInterrupts || probes.stopped || toolsOfTurn(session, turn).length > 0) return false;
  // An interrupt closes the call. A process that leaves its response unread is frozen.
  if ((probes.unreadAt ?? 0) > later(session.lastSolidAt, probes.responseAt)) return false;
  // Whatever would show a permission prompt would show an interrupt too.
  return mayAskUnseen(session, probes);
}

/** A running command accounts for one call. Another of the same response may still be at its prompt. */
function toolBesideCommand(session: Session, turn: Turn): OpenTool | undefined {
  const tools = toolsOfTurn(session, turn);
  return tools.length > 1 ? tools.find((tool) => tool.expectsPrompt) : undefined;
}

/** A call that is allowed starts its command at once. An MCP tool starts none, and so shows nothing by that. */
function toolWithoutCommand(session: Session, turn: Turn, probes: ProbeFacts, moment: Moment): OpenTool | undefined {
  if (!probes.hasNoCommand) return undefined;
  const quietMs = awakeSince(later(session.lastEventAt, probes.responseAt), moment);
  return toolsOfTurn(session, turn).find(({ tool, mayAsk, expectsPrompt }) => {
    if (expectsPrompt || probes.commandTools?.includes(tool)) return quietMs >= NO_COMMAND_MS.likely;
    return mayAsk && !tool.startsWith('mcp__') && quietMs >= NO_COMMAND_MS.possible;
  });
}

/** In real sessions, a tool that is silent past its grace is far more often at a permission prompt than frozen. */
function toolAwaitingPermission(session: Session, turn: Turn, probes: ProbeFacts): OpenTool | undefined {
  const tools = toolsOfTurn(session, turn).filter((tool) => tool.mayAsk ?? session.mayAsk);
  const hasRun = (tool: OpenTool): boolean => (tool.outputAt ?? probes.outputAt ?? -1) >= tool.startedAt;
  // Calls of one response wait for each other, so one that has run and frozen explains the rest.
  return tools.some(hasRun) ? undefined : tools[0];
}

function verdictBetweenTurns(session: Session, moment: Moment): Verdict {
  const { limits } = moment;
  const { wakeQueuedAt, activity } = session;
  // An open dialog holds notices back, and a person is there to close it.
  if (wakeQueuedAt !== undefined && activity?.state !== 'dialog') {
    const isLate = awakeSince(wakeQueuedAt, moment) >= limits.park_grace;
    return isLate
      ? { ...stalled(11, 'park_overdue', wakeQueuedAt + limits.park_grace), cause: 'queued_notice' }
      : { rule: 11, status: 'working', cause: 'queued_notice', since: wakeQueuedAt };
  }

  const inferredEnd = currentTurn(session) && likelyEnd(session);
  const lastTurn = inferredEnd ? { endedAt: inferredEnd.at, outcome: inferredEnd.outcome } : session.lastTurn;
  const pending = session.parks.filter((park) => isParkPending(park, moment));
  const promised = pending.find((park) => isWakeOwed(session, park, limits));
  const background = pending.find((park) => !PARK_RULES[park.kind].promisesWake);
  if (promised) return { rule: 12, status: 'working', since: promised.startedAt };
  if (lastTurn?.outcome === 'failed') return stalled(13, 'failed', lastTurn.endedAt);
  if (background) return { rule: 14, status: 'working', since: background.startedAt };

  const restingSince = lastTurn?.endedAt ?? session.lastSolidAt;
  const unfinished = session.pulls.find((pull) => bucketOf(pull) === 'unfinished');
  if (unfinished) return stalled(15, 'unfinished_pr', Math.max(restingSince, unfinished.changedAt));
  const clean = session.pulls.find((pull) => bucketOf(pull) === 'clean');
  if (clean) return { rule: 16, status: 'ready', since: Math.max(restingSince, clean.changedAt) };
  return { rule: 17, status: 'idle', since: restingSince };
}

export function isDismissed(session: Session): boolean {
  return session.dismissedAt !== undefined && session.lastSolidAt <= session.dismissedAt;
}

/** The verdict on a session that was dismissed, has ended or has lost its process. */
function finalVerdict(
  session: Session,
  turn: Turn | undefined,
  probes: ProbeFacts,
  moment: Moment,
): Verdict | undefined {
  const { ended, lastTurn, dismissedAt = 0 } = session;
  if (isDismissed(session)) return { rule: 1, status: 'idle', since: dismissedAt };
  const ofJob = jobVerdict(session, probes, moment);
  if (ofJob) return ofJob;
  const isGone = probes.process === undefined ? session.goneAt !== undefined : probes.process === 'gone';
  if (!ended && !isGone) return undefined;

  const since = ended?.at ?? session.goneAt ?? moment.now;
  const owesWake = session.parks.some((park) => !park.needsResume && isWakeOwed(session, park, moment.limits));
  const wasInTurn = turn !== undefined && !likelyEnd(session);
  if (!ended && (wasInTurn || session.launchedAt !== undefined || owesWake)) return stalled(2, 'died', since);
  // A person who quits after an error has seen it. Nobody has seen the error that ends a headless run.
  const outcome = (likelyEnd(session) ?? lastTurn)?.outcome;
  const endedOnError = !ended?.outcome && outcome === 'failed' && session.mode !== 'interactive';
  return ended?.outcome === 'failed' || endedOnError ? stalled(2, 'failed', since) : { rule: 1, status: 'idle', since };
}

function blockingRequest(session: Session, turn: Turn | undefined): InputRequest | undefined {
  const [request] = pendingRequests(session);
  if (request || !session.activity) return request;
  const { state, at } = session.activity;
  if (state === 'permission' || state === 'question') return { kind: state, at };
  // Outside a turn a dialog is a menu that the person opened, and nothing waits on it.
  return state === 'dialog' && turn ? { kind: 'question', at } : undefined;
}

/** Any event since the deadline shows that the agent woke, whether or not it said so. */
function isWakeOwed(session: Session, park: Park, limits: StatusLimits): boolean {
  return PARK_RULES[park.kind].promisesWake && session.lastEventAt <= parkDeadline(park, limits);
}

export function isOverdue(session: Session, park: Park, turn: Turn | undefined, moment: Moment): boolean {
  if (!isWakeOwed(session, park, moment.limits) || isParkPending(park, moment)) return false;
  // A person may have cancelled the wake-up: a fallback that says nothing inside a turn would not show it.
  if (park.kind === 'wakeup' && !session.fullyReported && (turn ?? session.lastTurn)?.silent) return false;
  // Schedulers hold a wake back until the running turn is over. If that turn hangs, it is reported as hung.
  return !turn || PARK_RULES[park.kind].excusesSilence || session.lastEventAt <= park.startedAt;
}

export function needsAttention(verdict: Pick<Verdict, 'status'>): boolean {
  return verdict.status === 'needs_input' || verdict.status === 'stalled';
}

/** Whether the last review came to the same status, for the same reason. */
export function isAsJudged({ judged }: Session, { status, reason }: Verdict): boolean {
  return judged?.status === status && judged.reason === reason;
}
