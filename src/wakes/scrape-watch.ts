/** How many of the latest intervals say what is usual. Two scrapers make them uneven. */
const REMEMBERED = 4;
const SLACK_MS = 1000;

/** Knows since when scrapes have come without a break. Prometheus cannot tell: its look-back hides its own outages. */
export class ScrapeWatch {
  lastAt?: number;
  private steadySince = Number.POSITIVE_INFINITY;
  private intervals: number[] = [];

  note(now: number): void {
    if (this.lastAt === undefined || this.isOverdue(now)) this.steadySince = now;
    if (this.lastAt !== undefined) this.intervals = [...this.intervals, now - this.lastAt].slice(-REMEMBERED);
    this.lastAt = now;
  }

  /** With no scraper at all the metrics are pushed, and the rules alone judge. */
  hasCovered(milliseconds: number, now: number): boolean {
    return this.lastAt === undefined || (!this.isOverdue(now) && now - this.steadySince >= milliseconds);
  }

  private isOverdue(now: number): boolean {
    return this.intervals.length > 0 && now - (this.lastAt ?? now) > 2 * Math.max(...this.intervals) + SLACK_MS;
  }
}
