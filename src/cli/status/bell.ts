import { hasNewNeed, type Look, lookAt } from '../../wall/needs.ts';
import type { Reading } from './board.ts';

/** Rings once for each change into needing a person, and never for what was already so when watching began. */
export class Bell {
  private last?: Look;

  /** What to write for this reading. With none, as in an outage, or in a catch-up, watching begins again. */
  ring(reading: Reading | undefined): string {
    const { last } = this;
    this.last = reading && reading.fleet.ready !== false ? lookAt(reading.fleet.sessions, reading.now) : undefined;
    if (!last || !this.last) return '';
    return '\x07'.repeat([...this.last.sessions.values()].filter((session) => hasNewNeed(session, last)).length);
  }
}
