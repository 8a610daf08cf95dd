// The collector looks at the clock twice a second. A long gap means that the host slept or the clock jumped.
// Its first look is compared with the checkpoint, since the clock can also move while it is down.
import type { Runtime } from '../config/runtime.ts';
import type { Moment, Span } from '../fold/moment.ts';
import { shiftTime } from '../fold/review.ts';
import { later } from '../fold/session.ts';
import type { Table } from '../fold/table.ts';
import type { Ledger } from './ledger.ts';

const SLEEP_AFTER_MS = 10_000;
const SET_BACK_MS = 2000;
const MAX_SPANS = 200;

export class Timekeeper {
  constructor(
    private readonly ledger: Ledger,
    private readonly runtime: Runtime,
    private readonly sleepAfterMs = SLEEP_AFTER_MS,
  ) {
    this.moment();
  }

  moment(): Moment {
    const { ledger } = this;
    const { clock, config, log } = this.runtime;
    const { sleeps, outages } = ledger.tables;
    const now = clock();
    const last = ledger.now;
    ledger.now = now;
    if (last === undefined) {
      const savedAt = this.latestSaved() ?? now;
      if (now < savedAt) this.setBack(now - savedAt);
      else if (now - savedAt > SLEEP_AFTER_MS) addSpan(outages, [savedAt, now]);
    } else if (now - last > this.sleepAfterMs) {
      log.info(
        { seconds: Math.round((now - last) / 1000) },
        'The host slept or its clock jumped, which is not silence',
      );
      addSpan(sleeps, [last, now]);
    } else if (now - last < -SET_BACK_MS) {
      this.setBack(now - last);
    }
    return { now, limits: config.status, sleeps: [...sleeps.values()], outages: [...outages.values()] };
  }

  /** The sessions count too: journalled posts come after the last save, and the oldest checkpoints hold no clock. */
  private latestSaved(): number | undefined {
    const { state, tables } = this.ledger;
    let latest = tables.clock.get('saved');
    for (const { lastEventAt, judged } of state.sessions.values())
      latest = later(later(lastEventAt, judged?.at), latest);
    return latest;
  }

  private setBack(by: number): void {
    const { state, tables } = this.ledger;
    this.runtime.log.info({ seconds: Math.round(-by / 1000) }, 'The clock was set back');
    shiftTime(state, by, [tables.wakes]);
    for (const spans of [tables.sleeps, tables.outages]) {
      for (const [key, [from, to]] of spans) spans.set(key, [from + by, to + by]);
    }
    // At once, or a crash would leave posts that were journalled by this clock after a state that was saved by the other.
    tables.clock.set('saved', this.ledger.now as number);
    this.ledger.commit();
  }
}

/** A laptop wakes briefly hundreds of times in a weekend. Dropping the oldest sleep would turn it into silence. */
function addSpan(spans: Table<Span>, span: Span): void {
  spans.set(String(span[0]), span);
  const [oldest, next] = spans;
  if (spans.size <= MAX_SPANS || !oldest || !next) return;
  spans.delete(oldest[0]);
  spans.set(next[0], [oldest[1][0], next[1][1]]);
}
