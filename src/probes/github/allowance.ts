const HOUR_MS = 3_600_000;
/** Until GitHub says otherwise. An Enterprise Server with no limits never does. */
const USUAL_LIMIT = 5000;

/** Our share of one of GitHub's hourly allowances. */
export class Allowance {
  private limit = USUAL_LIMIT;
  private spentAt: number[] = [];

  constructor(private readonly share: number) {}

  private get perHour(): number {
    return Math.max(1, Math.floor(this.limit * this.share));
  }

  isSpent(now: number): boolean {
    this.spentAt = this.spentAt.filter((at) => Math.abs(now - at) < HOUR_MS);
    return this.spentAt.length >= this.perHour;
  }

  spend(now: number, reportedLimit: number): void {
    this.spentAt.push(now);
    if (reportedLimit > 0) this.limit = reportedLimit;
  }

  /** How long it takes to earn back what was spent since `start`. */
  costMs(start: number): number {
    return (this.spentAt.filter((at) => at >= start).length / this.perHour) * HOUR_MS;
  }
}
