import type { SessionView } from '../../fold/view.ts';
import type { Fleet } from './board.ts';

function needOf({ status, awaits_person }: SessionView): string | undefined {
  if (status === 'needs_input' || status === 'stalled') return status;
  return awaits_person && 'awaits_person';
}

/** Rings once for each change into needing a person, and never for what was already so when watching began. */
export class Bell {
  private needs?: Map<string, string | undefined>;

  /** What to write for this reading. With none, as in an outage, or in a catch-up, watching begins again. */
  ring(fleet: Fleet | undefined): string {
    const before = this.needs;
    const sessions = fleet?.ready === false ? undefined : fleet?.sessions;
    this.needs = sessions && new Map(sessions.map((session) => [`${session.agent}\n${session.id}`, needOf(session)]));
    if (!before || !this.needs) return '';
    return '\x07'.repeat([...this.needs].filter(([key, need]) => need && need !== before.get(key)).length);
  }
}
