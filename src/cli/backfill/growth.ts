// When each of the collector's series grew. It listens to the collector's own totals, so the series have the same
// labels as the live ones, those that a limit turns into `other` included.
import { randomUUID } from 'node:crypto';
import { openSync, readSync, unlinkSync, writeFileSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { reasonOf, UserError } from '../../base/errors.ts';
import { SEPARATOR, type TotalsObserver } from '../../fold/totals.ts';

/** Prometheus looks back five minutes for a sample, and every zone's days and hours begin on a multiple of this. */
export const STEP_SECONDS = 300;
/** A page is where the page before it lies, then pairs of a step and an amount. */
const PAGE_NUMBERS = 1 + 2 * 64;
const PAGE_BYTES = PAGE_NUMBERS * Float64Array.BYTES_PER_ELEMENT;
const NO_PAGE = -1;

/** Keeps full pages out of memory. The file holds only numbers and has no name, so no way of exiting leaves it behind. */
class PageFile {
  private descriptor?: number;
  private size = 0;
  /** Why a write failed. It is not thrown, since the reader of logs would blame the log and go on to the next. */
  failure?: string;

  /** Returns where it lies. */
  write(page: readonly number[]): number {
    try {
      this.descriptor ??= openUnnamed();
      writeFileSync(this.descriptor, Float64Array.from(page));
    } catch (error) {
      this.failure ??= reasonOf(error);
    }
    this.size += PAGE_BYTES;
    return this.size - PAGE_BYTES;
  }

  /** The page, and each that was filled before it. */
  *chainFrom(newest: readonly number[]): Generator<ArrayLike<number>> {
    yield newest;
    const page = new Float64Array(PAGE_NUMBERS);
    for (let at = newest[0] as number; at !== NO_PAGE && !this.failure; at = page[0] as number) {
      readSync(this.descriptor as number, page, 0, PAGE_BYTES, at);
      yield page;
    }
  }
}

function openUnnamed(): number {
  const path = join(tmpdir(), `agent-state-metrics-${randomUUID()}`);
  const descriptor = openSync(path, 'wx+', 0o600);
  unlinkSync(path);
  return descriptor;
}

/** One series' increases, by step since the epoch, in any order. Only the latest page of them is in memory. */
export class Growth {
  private page = [NO_PAGE];
  firstStep = Number.POSITIVE_INFINITY;
  total = 0;
  hasFractions = false;

  constructor(private readonly file: PageFile) {}

  add(step: number, amount: number): void {
    this.firstStep = Math.min(this.firstStep, step);
    if (amount === 0) return;
    this.total += amount;
    this.hasFractions ||= !Number.isInteger(amount);
    if (this.page.at(-2) === step) {
      this.page.push((this.page.pop() as number) + amount);
      return;
    }
    if (this.page.length === PAGE_NUMBERS) this.page = [this.file.write(this.page)];
    this.page.push(step, amount);
  }

  /** The increase in each step, from `firstStep` to `lastStep`. */
  amounts(lastStep: number): Float64Array {
    const amounts = new Float64Array(lastStep - this.firstStep + 1);
    this.visitAll((step, amount) => {
      amounts[step - this.firstStep] = (amounts[step - this.firstStep] as number) + amount;
    });
    return amounts;
  }

  absorb(other: Growth): void {
    this.add(other.firstStep, 0);
    other.visitAll((step, amount) => this.add(step, amount));
    this.hasFractions ||= other.hasFractions;
  }

  private visitAll(visit: (step: number, amount: number) => void): void {
    for (const page of this.file.chainFrom(this.page)) {
      for (let i = 1; i < page.length; i += 2) visit(page[i] as number, page[i + 1] as number);
    }
  }
}

/** An earlier time is a mistake, and would give its series decades of samples. */
const EARLIEST_STEP = Date.UTC(2020, 0) / 1000 / STEP_SECONDS;

export class GrowthLog implements TotalsObserver {
  /** By the key that the totals use. */
  readonly series = new Map<string, Growth>();
  private readonly file = new PageFile();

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

  /** To be called once the history is folded. */
  requireWhole(): void {
    const { failure } = this.file;
    if (failure) throw new UserError(`Cannot write a file in ${tmpdir()}: ${failure}. Set TMPDIR to another folder.`);
  }

  /** The keys' parts, with the counter's name first. */
  named(name: string): [parts: string[], growth: Growth][] {
    const keys = [...this.series.keys()].filter((key) => key.startsWith(name + SEPARATOR)).sort();
    return keys.map((key) => [key.split(SEPARATOR), this.of(key)]);
  }

  private of(key: string): Growth {
    let growth = this.series.get(key);
    if (!growth) {
      growth = new Growth(this.file);
      this.series.set(key, growth);
    }
    return growth;
  }
}
