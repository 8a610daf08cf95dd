// A session as every output shows it. This is the shape of `/api/v1/sessions`; moments are epoch seconds.
import type { ParkKind } from '../events/event.ts';
import { plainLine } from './details.ts';
import { jobOf } from './jobs.ts';
import { labelValue, UNKNOWN } from './labels.ts';
import { awakeSince, isParkPending, type Moment, type ProbeFacts, parkDeadline } from './moment.ts';
import { type Bucket, bucketOf, pullAddress } from './pull-requests.ts';
import { withUnreportedAnswers } from './requests.ts';
import type { Excuse, InputRequest, OpenTool, Park, Session, StallReason, Status } from './session.ts';
import { toolsOfTurn } from './silence.ts';
import type { FleetState } from './state.ts';
import { type Cause, isAsJudged, isDismissed, isOverdue, status, type Verdict } from './status.ts';
import { currentTurn, likelyEnd, turnAt } from './turns.ts';
import { contextWindow } from './usage.ts';

export interface SessionView {
  id: string;
  /** The shortest form of `id` that no other listed session shares. Set wherever sessions are listed together. */
  short_id?: string;
  agent: string;
  status: Status;
  stall_reason: StallReason | null;
  cause?: Cause;
  /** The evidence fits another status too, and this one is the likelier. */
  inferred?: boolean;
  /** Why a silence past the hang timeout is not a stall. */
  excuse?: Excuse;
  /** Its turn is finished and its person has yet to come back. It is idle, or working only by a command left running. */
  awaits_person?: true;
  /** When the turn that it finished began. Set with `awaits_person`, to tell one finish from the next. */
  finished_turn_start?: number;
  project: string;
  user?: string;
  team?: string;
  mode: string;
  model: string;
  process?: 'alive' | 'gone';
  ended: boolean;
  /** From `run --link`. */
  job_url?: string;
  /** From `run --job`, as a shell gives it. */
  exit_code?: number;
  in_turn: boolean;
  status_since?: number;
  last_event?: number;
  progress?: number;
  context_tokens?: number;
  context_window_tokens?: number;
  context_ratio?: number;
  cost_usd?: number;
  /** Calls that `cost_usd` leaves out, since they have no price. */
  unpriced_calls?: number;
  /** The oldest open tool. */
  tool?: { name: string; start?: number; open: number; detail?: string };
  /** The park that ends last. */
  park?: {
    kind: ParkKind;
    start?: number;
    deadline?: number;
    has_deadline: boolean;
    needs_resume?: boolean;
    detail?: string;
  };
  request?: { kind: InputRequest['kind'] | 'usage_limit' | 'suspended'; detail?: string };
  output_line?: string;
  pull_requests: { url: string; repo?: string; number?: string; bucket: Bucket }[];
  // The rest comes only with details.
  /** The agent's own name for the session. */
  title?: string;
  cwd?: string;
  branch?: string;
  pid?: number;
  /** `pane` is as in `%3`, and `target` as in `work:2.1`. */
  terminal?: { tty: string; tmux?: { pane: string; socket: string; target?: string } };
  /** One line for a POSIX shell, which changes to the session's folder and resumes it. */
  resume?: string;
  transcript?: string;
  /** Where the session can be opened in a browser. */
  link?: string;
  /** The key of `run --job`. It may name a branch. */
  job?: string;
}

/** A replay gives the time zero to events that carry none, so zero means unknown. */
const seconds = (time: number | undefined): number | undefined => (time ? time / 1000 : undefined);

function awaitsPerson(session: Session, verdict: Verdict, probes: ProbeFacts, moment: Moment): boolean {
  const isGone = probes.process === undefined ? session.goneAt !== undefined : probes.process === 'gone';
  if (session.mode === 'headless' || probes.isHeadless || session.ended || isGone || isDismissed(session)) return false;
  if (turnAt(session, moment) || probes.commandAt !== undefined || probes.stopped || verdict.cause) return false;
  const end = currentTurn(session) ? likelyEnd(session) : session.lastTurn;
  if (end?.outcome !== 'completed') return false;
  if (verdict.status !== 'working') return verdict.status === 'idle';
  // A dev server never ends, and would hide for hours that the work is done. What has a deadline is waited for.
  const isLeftRunning = (park: Park): boolean =>
    park.kind === 'background' && !park.isAwaited && park.renewedAt === undefined && park.allowedMs === undefined;
  return session.parks.filter((park) => isParkPending(park, moment)).every(isLeftRunning);
}

function detailsOf(state: FleetState, session: Session, probes: ProbeFacts): Partial<SessionView> {
  const { cwd, branch, link, process, ended } = session;
  return {
    title: state.titles.get(session) || undefined,
    cwd,
    // This is what git calls no branch.
    branch: branch === 'HEAD' ? undefined : branch,
    pid: ended || probes.process === 'gone' ? undefined : process?.pid,
    link: session.jobUrl ?? link,
    job: jobOf(session)?.key,
  };
}

export function viewOf(
  state: FleetState,
  session: Session,
  probes: ProbeFacts,
  moment: Moment,
  withDetails = false,
): SessionView {
  const verdict = status(session, probes, moment);
  const isOver = verdict.status === 'idle' || verdict.rule === 2 || session.ended !== undefined;
  const turn = isOver ? undefined : turnAt(session, moment);
  const tools = toolsOfTurn(session, turn).sort((a, b) => a.startedAt - b.startedAt);
  const [tool] = tools;
  const deadlineOf = (park: Park): number => parkDeadline(park, moment.limits);
  const [park] = session.parks
    .filter((open) => !isOver && (isParkPending(open, moment) || isOverdue(session, open, turn, moment)))
    .sort((a, b) => deadlineOf(b) - deadlineOf(a));
  const { request } = verdict;
  const used = session.context?.used;
  const window = contextWindow(state, session);
  const detailOf = (owner: OpenTool | Park | InputRequest): string | undefined => {
    const detail = withDetails ? state.details.get(owner) : undefined;
    return detail && plainLine(detail);
  };
  const [user, team] = state.settings.owners.of(session);
  const writer = tool ?? park;
  const isFinished = awaitsPerson(session, verdict, probes, moment);
  // Rules measure a lack of progress from this, so it moves on by the time that the host slept.
  const { progressAt: movedAt } = withUnreportedAnswers(session, probes);
  const progressAt = movedAt && moment.now - awakeSince(movedAt, moment);

  return {
    id: labelValue(session.id),
    agent: session.agent,
    status: verdict.status,
    stall_reason: verdict.reason ?? null,
    cause: verdict.cause,
    inferred: verdict.isInferred,
    excuse: verdict.status === 'working' ? verdict.silence?.excuse : undefined,
    awaits_person: isFinished || undefined,
    finished_turn_start: isFinished ? seconds((currentTurn(session) ?? session.lastTurn)?.startedAt) : undefined,
    project: session.project ?? UNKNOWN,
    user,
    team,
    mode: session.mode ?? UNKNOWN,
    model: labelValue(session.model ?? UNKNOWN),
    process: probes.process,
    ended: session.ended !== undefined,
    job_url: session.jobUrl,
    exit_code: jobOf(session)?.exit?.code,
    in_turn: turn !== undefined,
    status_since: seconds(isAsJudged(session, verdict) ? session.judged?.at : verdict.since),
    last_event: seconds(session.lastEventAt),
    progress: turn?.silent ? undefined : seconds(progressAt),
    context_tokens: used,
    context_window_tokens: window,
    context_ratio: used !== undefined && window !== undefined ? used / window : undefined,
    cost_usd: session.costUsd,
    unpriced_calls: session.unpricedCalls,
    tool: tool && { name: tool.tool, start: seconds(tool.startedAt), open: tools.length, detail: detailOf(tool) },
    park: park && {
      kind: park.kind,
      start: seconds(park.startedAt),
      deadline: park.startedAt ? seconds(deadlineOf(park)) : undefined,
      has_deadline: park.allowedMs !== undefined,
      needs_resume: park.needsResume,
      detail: detailOf(park),
    },
    request: request && { kind: request.kind, detail: request.about && detailOf(request.about) },
    output_line: withDetails && writer ? (probes.outputLine ?? state.outputLines.get(writer)) : undefined,
    pull_requests: session.pulls.map((pull) => {
      const address = pullAddress(pull.url);
      return { url: pull.url, repo: address?.repo, number: address?.number, bucket: bucketOf(pull) };
    }),
    ...(withDetails && detailsOf(state, session, probes)),
  };
}
