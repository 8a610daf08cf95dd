// When each of the collector's series grew. It listens to the collector's own totals, so the series have the same
// labels as the live ones, those that a limit turns into `other` included.
import { SEPARATOR, type TotalsObserver } from '../../fold/totals.ts';

/** Prometheus looks back five minutes for a sample, and every zone's days and hours begin on a multiple of this. */
export const STEP_SECONDS = 300;
const STEPS_PER_PAGE = 72;

/** One series' increases, by step since the epoch. Only the pages in which it grew take memory. */
export class Growth {
  private readonly pages = new Map<number, Float64Array>();
  firstStep = Number.POSITIVE_INFINITY;
  total = 0;
  hasFractions = false;

  add(step: number, amount: number): void {
    this.firstStep = Math.min(this.firstStep, step);
    if (amount === 0) return;
    const number = Math.floor(step / STEPS_PER_PAGE);
    const page = this.pages.get(number) ?? new Float64Array(STEPS_PER_PAGE);
    page[step % STEPS_PER_PAGE] = (page[step % STEPS_PER_PAGE] ?? 0) + amount;
    this.pages.set(number, page);
    this.total += amount;
    this.hasFractions ||= !Number.isInteger(amount);
  }

  at(step: number): number {
    return this.pages.get(Math.floor(step / STEPS_PER_PAGE))?.[step % STEPS_PER_PAGE] ?? 0;
  }

  absorb(other: Growth): void {
    this.add(other.firstStep, 0);
    for (const [number, page] of other.pages) {
      for (const [i, amount] of page.entries()) if (amount > 0) this.add(number * STEPS_PER_PAGE + i, amount);
    }
    this.hasFractions ||= other.hasFractions;
  }
}

/** An earlier time is a mistake, and would give its series decades of samples. */
const EARLIEST_STEP = Date.UTC(2020, 0) / 1000 / STEP_SECONDS;

export class GrowthLog implements TotalsObserver {
  /** By the key that the totals use. */
  readonly series = new Map<string, Growth>();

  constructor(private readonly lastStep: number) {}

  added(key: string, amount: number, time: number): void {
    const step = Math.floor(time / 1000 / STEP_SECONDS);
    this.of(key).add(Math.min(Math.max(step, EARLIEST_STEP), this.lastStep), amount);
  }

  merged(from: string, into: string): void {
    const growth = this.series.get(from);
    if (growth) this.of(into).absorb(growth);
    this.series.delete(from);
  }

  /** The keys' parts, with the counter's name first. */
  named(name: string): [parts: string[], growth: Growth][] {
    const keys = [...this.series.keys()].filter((key) => key.startsWith(name + SEPARATOR)).sort();
    return keys.map((key) => [key.split(SEPARATOR), this.of(key)]);
  }

  private of(key: string): Growth {
    let growth = this.series.get(key);
    if (!growth) {
      growth = new Growth();
      this.series.set(key, growth);
    }
    return growth;
  }
}
