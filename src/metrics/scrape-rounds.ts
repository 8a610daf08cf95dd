// Several scrapers may share an address, as Prometheus replicas do on one host or behind a proxy, and nothing in a request
// tells them apart. Their rhythm and their connections do tell when each of them has had its turn.

export interface Connection {
  /** It is open and has carried only scrapes, so it is likely to be one scraper's own. */
  readonly isDedicated: boolean;
}

export interface Visit {
  connection?: Connection;
  /** The scrape's time-out. Prometheus allows no interval that is shorter. */
  timeoutMs?: number;
}

/** What is worth knowing of an address after a restart. */
export interface Habits {
  /** The longest interval among its scrapers. */
  intervalMs?: number;
  /** How many dedicated connections it has had open at once. */
  connections?: number;
}

/** A wait for every scraper at an address to come once. */
export interface Round {
  readonly startedAt: number;
  readonly endsAt: number;
  readonly awaited: Set<Connection>;
  /** Visits still wanted, since connections that have closed may be opened again. */
  wanted: number;
  /** Visits that were not on an awaited connection. */
  repeats: number;
}

const MAX_VISITS = 128;
/** Prometheus' look-back. A series that is scraped less often has gaps. */
const MAX_INTERVAL_MS = 300_000;
const MAX_JITTER_MS = 500;
/** An open connection may never be used again, so it is waited for through only so many other visits. */
const MAX_REPEATS = 4;

export class ScrapeRounds {
  private visits: { at: number; intervalMs?: number }[] = [];
  private readonly open = new Set<Connection>();
  private jitterMs = 0;

  constructor(readonly habits: Habits) {}

  /** To be called for each visit, before the other methods. */
  note({ connection, timeoutMs }: Visit, now: number): void {
    const { open, habits } = this;
    if (connection) open.add(connection);
    for (const each of open) if (!each.isDedicated) open.delete(each);
    if (open.size > (habits.connections ?? 1)) habits.connections = open.size;
    if (timeoutMs === undefined) return;

    this.jitterMs = Math.min(MAX_JITTER_MS, timeoutMs / 8);
    // The clock may have been set back.
    this.visits = this.visits.filter(({ at }) => at <= now).slice(1 - MAX_VISITS);
    this.visits.push({ at: now, intervalMs: this.intervalAt(now, timeoutMs) });
    const longest = Math.max(0, ...this.expected(now).map(({ intervalMs }) => intervalMs));
    // Jitter is no change that needs saving.
    if (longest > 0 && Math.abs(longest - (habits.intervalMs ?? 0)) > this.jitterMs / 2) habits.intervalMs = longest;
  }

  /** Begins a round with this visit. */
  begin({ connection }: Visit, now: number): Round {
    const { habits, jitterMs } = this;
    const dueAt = this.expected(now).flatMap(({ at, intervalMs }) => (at < now ? at + intervalMs + jitterMs : []));
    return {
      startedAt: now,
      endsAt: Math.max(now + (habits.intervalMs ?? 0) - jitterMs, ...dueAt),
      awaited: new Set([...this.open].filter((each) => each !== connection)),
      wanted: (habits.connections ?? 1) - 1,
      repeats: 0,
    };
  }

  /** Whether every scraper had come before this visit. If not, the visit counts towards the round. */
  isOver(round: Round, { connection }: Visit, now: number): boolean {
    const isAwaited = connection !== undefined && round.awaited.delete(connection) && connection.isDedicated;
    const isOneMissing = round.wanted > 0 || [...round.awaited].some((each) => each.isDedicated);
    const isEarly = now >= round.startedAt && now < round.endsAt;
    if (!isAwaited && !isEarly && (!isOneMissing || round.repeats >= MAX_REPEATS)) {
      this.habits.connections = this.open.size > 1 ? this.open.size : undefined;
      return true;
    }
    round.wanted--;
    if (!isAwaited) round.repeats++;
    return false;
  }

  /** The visits whose scraper has yet to come again. */
  private expected(now: number): { at: number; intervalMs: number }[] {
    return this.visits.flatMap(({ at, intervalMs }) =>
      intervalMs !== undefined && at + intervalMs + this.jitterMs > now ? { at, intervalMs } : [],
    );
  }

  /** The shortest interval at which this visit is the third in a row. */
  private intervalAt(now: number, timeoutMs: number): number | undefined {
    const { visits, jitterMs } = this;
    const previous = visits.findLast(({ at }) => {
      const interval = now - at;
      if (interval < timeoutMs - jitterMs || interval > MAX_INTERVAL_MS + jitterMs) return false;
      return visits.some((earlier) => Math.abs(at - earlier.at - interval) <= jitterMs);
    });
    if (!previous) return undefined;
    // A scraper that has missed some turns keeps its old rhythm, which fits any multiple of its interval.
    const interval = now - previous.at;
    return interval > (previous.intervalMs ?? interval) + jitterMs ? undefined : interval;
  }
}
