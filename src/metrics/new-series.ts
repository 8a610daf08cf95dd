// `increase()` cannot see a series' first value. So each scraper is shown 0, once, for a series that is new to it.
import type { Table } from '../fold/table.ts';
import type { Total } from '../fold/totals.ts';

/** How long a series counts as new. A scraper that was away for longer sees its true value at once. */
const NEW_FOR_MS = 120_000;
const MAX_SCRAPERS = 64;

/** The address of a Prometheus, or a name for the receiver of pushes. */
export type Scraper = string;
/** What the checkpoint holds about a scraper. */
export type SavedScraper = true;

/** Series are never removed, so the first N of them are those that existed when there were N. */
export class NewSeries {
  /** How many series there were at recent moments, oldest first. */
  private readonly counts: [time: number, count: number][] = [];
  /** How many series each scraper was last shown. */
  private readonly shown = new Map<string, number>();

  /** `scrapers` is saved, so that those that scraped before a restart are known after it. */
  constructor(
    private readonly series: ReadonlyMap<string, Total>,
    private readonly scrapers: Table<SavedScraper>,
  ) {}

  /** To be called often, from the moment that the collector is ready. Series that exist at the first call are not new. */
  count(now: number): void {
    const { counts, series } = this;
    if (counts.at(-1)?.[1] !== series.size) counts.push([now, series.size]);
    while ((counts[1]?.[0] ?? now) < now - NEW_FOR_MS) counts.shift();
  }

  /** Remembers a scraper. Returns whether it was known already. */
  meet(scraper: string): boolean {
    if (this.scrapers.has(scraper)) return true;
    this.scrapers.setNewest(scraper, true, MAX_SCRAPERS);
    for (const known of this.shown.keys()) if (!this.scrapers.has(known)) this.shown.delete(known);
    return false;
  }

  totalsFor(scraper: string, now: number): [string, Total][] {
    this.count(now);
    const totals = [...this.series];
    const established = this.counts[0]?.[1] ?? totals.length;
    const firstNew = this.meet(scraper) ? Math.max(established, this.shown.get(scraper) ?? 0) : totals.length;
    this.shown.set(scraper, totals.length);
    return totals.map(([key, total], i) =>
      i < firstNew ? [key, total] : [key, typeof total === 'number' ? 0 : total.map(() => 0)],
    );
  }
}
