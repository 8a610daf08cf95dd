// The collector looks at the clock twice a second. A long gap means that the host slept or the clock jumped.
import type { Runtime } from '../config/runtime.ts';
import type { Moment } from '../fold/moment.ts';
import { shiftTime } from '../fold/review.ts';
import type { Ledger } from './ledger.ts';

const SLEEP_AFTER_MS = 10_000;
const SET_BACK_MS = 2000;
const MAX_SLEEPS = 200;

export class Timekeeper {
  private last: number;

  constructor(
    private readonly ledger: Ledger,
    private readonly runtime: Runtime,
    private readonly sleepAfterMs = SLEEP_AFTER_MS,
  ) {
    this.last = runtime.clock();
  }

  moment(): Moment {
    const { clock, config, log } = this.runtime;
    const { sleeps } = this.ledger.tables;
    const now = clock();
    const gap = now - this.last;
    if (gap > this.sleepAfterMs) {
      log.info({ seconds: Math.round(gap / 1000) }, 'The host slept or its clock jumped, which is not silence');
      sleeps.setNewest(String(this.last), [this.last, now], MAX_SLEEPS);
    } else if (gap < -SET_BACK_MS) {
      log.info({ seconds: Math.round(-gap / 1000) }, 'The clock was set back');
      shiftTime(this.ledger.state, gap);
      for (const [key, [from, to]] of sleeps) sleeps.set(key, [from + gap, to + gap]);
    }
    this.last = now;
    return { now, limits: config.status, sleeps: [...sleeps.values()] };
  }
}
