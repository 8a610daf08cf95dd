import type { EventOf } from '../events/event.ts';
import { isStaleAnswer } from './dedupe/handover.ts';
import { keepDetail } from './details.ts';
import type { ProbeFacts } from './moment.ts';
import { type InputRequest, later, type Session } from './session.ts';
import { addBounded, type Step } from './state.ts';

export function requestInput(step: Step, event: EventOf<'input_requested'>): void {
  const { session } = step;
  // Read late: the end of its turn has already withdrawn it.
  if (event.time < (session.lastTurn?.endedAt ?? 0)) return;
  const kind = event.kind ?? 'question';
  const isSame = (open: InputRequest): boolean => open.id === event.request && open.kind === kind;
  const pending = pendingRequests(session).find(isSame);
  if (pending) {
    pending.repeatedAt = later(event.time, pending.repeatedAt);
    return;
  }
  session.requests = session.requests.filter((open) => !isSame(open));
  const request: InputRequest = { id: event.request, kind, call: event.call, at: event.time };
  keepDetail(step.state, request, event.detail);
  addBounded(step, session.requests, request);
}

export function resolveInput({ session }: Step, event: EventOf<'input_resolved'>): void {
  const { request, kind, time } = event;
  answerRequests(session, time, (open) => {
    if (isStaleAnswer(event, open.repeatedAt ?? open.at)) return false;
    // An answer that was read late cannot be to a question asked after it.
    if (open.at > time && (request === undefined || open.id !== request)) return false;
    if (request === undefined) return kind === undefined || open.kind === kind;
    return open.id === request || open.id === undefined;
  });
}

export function answerRequests(session: Session, time: number, isAnswered: (request: InputRequest) => boolean): void {
  if (!session.requests.some(isAnswered)) return;
  session.requests = session.requests.filter((request) => !isAnswered(request));
  noteAnswer(session, time);
}

export function noteActivity({ session }: Step, { state, time }: EventOf<'activity'>): void {
  if (session.activity && time < session.activity.at) return;
  if (state === 'busy') noteAnswer(session, time);
  session.activity = { state, at: time };
}

function noteAnswer(session: Session, time: number): void {
  session.answeredAt = later(time, session.answeredAt);
  session.progressAt = later(time, session.progressAt);
}

/** The open requests, less those made before the agent last said that it was busy or idle. */
export function pendingRequests({ requests, activity }: Session): InputRequest[] {
  if (activity?.state !== 'busy' && activity?.state !== 'idle') return requests;
  return requests.filter((request) => request.at >= activity.at);
}

/**
 * The session as it would be had its agent reported what the probes saw: that a person allowed a call, or let a
 * suspended process go on. Nothing is saved, since a process that looked like the call's command may have been a hook.
 */
export function withUnreportedAnswers(session: Session, probes: ProbeFacts): Session {
  const { commandAt = 0, allowedAt = 0, continuedAt = 0, shows } = probes;
  const answeredAt = shows === 'asking' ? 0 : Math.max(commandAt, allowedAt);
  const at = Math.max(answeredAt, continuedAt);
  if (at === 0) return session;
  const requests = session.requests.filter((request) => request.kind !== 'permission' || request.at > answeredAt);
  const answered = { ...session, requests, lastSolidAt: later(at, session.lastSolidAt) };
  noteAnswer(answered, at);
  return answered;
}
