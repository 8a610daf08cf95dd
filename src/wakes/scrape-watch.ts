/** How many recent intervals estimate the scrape interval. Several scrapers make them uneven, so a long one is used. */
const REMEMBERED = 12;
/** The longest intervals may be outages, and would make the next outage look normal. */
const LONGEST_IGNORED = 2;
const SLACK_MS = 1000;

/** Knows since when scrapes have come without a break. Prometheus cannot tell: its look-back hides its own outages. */
export class ScrapeWatch {
  lastAt?: number;
  private steadySince = Number.POSITIVE_INFINITY;
  private intervals: number[] = [];

  note(now: number): void {
    if (this.isOverdue(now)) this.steadySince = now;
    if (this.lastAt !== undefined) this.intervals = [...this.intervals, now - this.lastAt].slice(-REMEMBERED);
    this.lastAt = now;
  }

  /** With no scraper at all the metrics are pushed, and the rules alone judge. */
  hasCovered(milliseconds: number, now: number): boolean {
    return this.lastAt === undefined || (!this.isOverdue(now) && now - this.steadySince >= milliseconds);
  }

  private isOverdue(now: number): boolean {
    const longestFirst = this.intervals.toSorted((a, b) => b - a);
    const usual = longestFirst[LONGEST_IGNORED] ?? longestFirst.at(-1);
    return usual === undefined || now - (this.lastAt ?? now) > 2 * usual + SLACK_MS;
  }
}
