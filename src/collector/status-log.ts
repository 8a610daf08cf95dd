// The log's lines about sessions. Their fields are those that metrics have, so none holds the agent's text.
import type { Logger } from 'pino';
import { labelValue } from '../fold/labels.ts';
import type { Change, Notice } from '../fold/review.ts';
import type { Session } from '../fold/session.ts';
import { needsAttention } from '../fold/status.ts';

const naming = ({ agent, id, project }: Session): object => ({ agent, session: labelValue(id), project });

export function logNotice(log: Logger, { kind, session, silentSeconds, excuse }: Notice): void {
  const facts = { ...naming(session), silent_seconds: silentSeconds, excuse };
  if (kind === 'crossing') log.warn(facts, 'A turn has been silent past the hang timeout');
  else log.info(facts, `The silence is excused: ${excuse}`);
}

/** A dismissal, or a change into or out of needing attention. A stall whose reason changes is still the one stall. */
export function isWorthLogging({ kind, from, to }: Change): boolean {
  if (kind === 'dismissal') return true;
  return from?.status !== to?.status && [from, to].some((side) => side && needsAttention(side));
}

export function logChange(log: Logger, { kind, session, from, to }: Change, now: number): void {
  if (kind === 'dismissal') {
    const was = { status: from?.status, stall_reason: from?.reason };
    log.info({ event: 'dismissed', ...naming(session), ...was }, 'A session was dismissed');
    return;
  }
  const facts = {
    event: 'status_changed',
    ...naming(session),
    from: from?.status ?? 'unlisted',
    to: to?.status ?? 'unlisted',
    stall_reason: to?.reason ?? from?.reason,
    cause: to?.cause,
    inferred: to?.isInferred,
    rule: to?.rule,
    after_seconds: from && Math.max(0, Math.round(((session.judged?.at ?? now) - from.at) / 1000)),
  };
  if (to?.status === 'stalled') log.info(facts, 'A session has stalled');
  else if (to?.status === 'needs_input') log.info(facts, 'A session needs input');
  else log.info(facts, 'A session no longer needs attention');
}
