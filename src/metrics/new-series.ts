// `increase()` cannot see a series' first value. So a series born while running shows 0, once, to each scraper.
import type { Table } from '../fold/table.ts';
import type { Total } from '../fold/totals.ts';

/** After this, a scraper that has been away sees true values at once. */
const NEWBORN_MS = 120_000;
const MAX_SCRAPERS = 64;

/** Series are never removed, so the first N of them are those that existed when there were N. */
export class NewSeries {
  /** How many series there were at recent moments, oldest first. */
  private readonly census: [time: number, count: number][] = [];
  private readonly shown = new Map<string, number>();

  /** `scrapers` is saved, so that those that scraped before a restart are known after it. */
  constructor(
    private readonly series: ReadonlyMap<string, Total>,
    private readonly scrapers: Table<true>,
  ) {}

  /** To be called often, from the moment that the collector is ready. What exists at the first call is history. */
  count(now: number): void {
    const { census, series } = this;
    if (census.at(-1)?.[1] !== series.size) census.push([now, series.size]);
    while ((census[1]?.[0] ?? now) < now - NEWBORN_MS) census.shift();
  }

  /** Returns whether it was already scraping. */
  meet(scraper: string): boolean {
    if (this.scrapers.has(scraper)) return true;
    this.scrapers.setNewest(scraper, true, MAX_SCRAPERS);
    for (const known of this.shown.keys()) if (!this.scrapers.has(known)) this.shown.delete(known);
    return false;
  }

  totalsFor(scraper: string, now: number): [string, Total][] {
    this.count(now);
    const totals = [...this.series];
    const grown = this.census[0]?.[1] ?? totals.length;
    const familiar = this.meet(scraper) ? Math.max(grown, this.shown.get(scraper) ?? 0) : totals.length;
    this.shown.set(scraper, totals.length);
    return totals.map(([key, total], i) =>
      i < familiar ? [key, total] : [key, typeof total === 'number' ? 0 : total.map(() => 0)],
    );
  }
}
