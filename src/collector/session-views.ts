// A running collector's sessions as they are shown: with what the probes know, and only those that the caller may see.
import type { Config } from '../config/schema.ts';
import type { ExplainedSession } from '../fold/explanation.ts';
import { labelValue } from '../fold/labels.ts';
import type { Moment } from '../fold/moment.ts';
import { type Session, sessionKey } from '../fold/session.ts';
import { withShortIds } from '../fold/short-ids.ts';
import { timelineOf } from '../fold/timeline.ts';
import { type SessionView, viewOf } from '../fold/view.ts';
import { whyOf } from '../fold/why.ts';
import type { HostEvidence } from './host-evidence.ts';
import type { Ledger } from './ledger.ts';
import { isOpenTo } from './owners.ts';

const RECENT_MS = 3_600_000;

export class SessionViews {
  constructor(
    private readonly ledger: Ledger,
    private readonly evidence: HostEvidence,
    private readonly config: Config,
    private readonly isReady: () => boolean,
  ) {}

  listed(onlyOwner?: number): Session[] {
    return [...this.ledger.state.sessions.values()].filter((session) => isOpenTo(onlyOwner, session));
  }

  /** In a catch-up, an old session may be history, or only half read. It is left out. */
  current(now: number, onlyOwner?: number): Session[] {
    return this.listed(onlyOwner).filter(
      (session) => this.isReady() || session.judged !== undefined || now - session.lastEventAt < RECENT_MS,
    );
  }

  at(moment: Moment, withDetails: boolean, onlyOwner?: number): SessionView[] {
    return this.current(moment.now, onlyOwner).map((session) => {
      const view = viewOf(this.ledger.state, session, this.evidence.factsOf(session), moment, withDetails);
      return withDetails ? this.evidence.whereabouts.addTo(view, session) : view;
    });
  }

  /** As `at`, for a person, who needs short ids. */
  shown(moment: Moment, withDetails: boolean, onlyOwner?: number): SessionView[] {
    // After a reload that turns details off, the state may still hold some.
    return withShortIds(this.at(moment, withDetails && this.config.details, onlyOwner), this.listed(onlyOwner));
  }

  explain(session: Session, moment: Moment, failedProbes: string[], onlyOwner?: number): ExplainedSession | undefined {
    const label = labelValue(session.id);
    const view = this.shown(moment, true, onlyOwner).find(({ id, agent }) => id === label && agent === session.agent);
    if (!view) return undefined;
    const blindness = this.config.watch_processes
      ? undefined
      : 'Could not tell whether its process lives: watch_processes is off';
    const why = whyOf(session, this.evidence.factsOf(session), moment, { failedProbes, blindness });
    return { ...view, why, timeline: timelineOf(this.ledger.state, sessionKey(session.agent, session.id), session) };
  }
}
