// `increase()` cannot see a series' first value, so a series that is new to a scraper is first shown to it as 0.
// A fall would read as a reset and a burst of work, so an address that has seen the true value never sees 0 again.
import { isDeepStrictEqual } from 'node:util';
import type { Table } from '../fold/table.ts';
import { isRetired, type Total } from '../fold/totals.ts';
import { type Habits, type Round, ScrapeRounds, type Visit } from './scrape-rounds.ts';

const MAX_SCRAPERS = 64;
const MAX_HOLDS = 32;
/** An address that has been silent for this long is away, and its scraper may have moved to another. */
const AWAY_MS = 120_000;
/** After a longer silence, a new address is taken for a new Prometheus, to which everything is history. */
const MOVED_WITHIN_MS = 86_400_000;
/** How stale the saved time of a visit may be, so that a scrape of an idle collector seldom writes. */
const SEEN_STEP_MS = 600_000;

interface Scrape extends Visit {
  /** An address, or a name for the receiver of pushes. */
  name: string;
  /** The last snapshot that was taken for it may not have arrived. */
  missedLast?: boolean;
}

export type Scraper = string | Scrape;

/** Series are numbered as they appear, and this says how far a scraper has got. */
interface Progress extends Habits {
  /** It may have seen the true values of the series up to this one. Absent until counters are shown. */
  upTo?: number;
  /** Only for an address: when a scraper arrived at it, and when it was last used. */
  arrivedAt?: number;
  seenAt?: number;
}

/** A scraper's progress, or under a series' key that series' number. An older checkpoint has `true` for a scraper. */
export type SavedScraper = Progress | number | true;

interface Reader {
  readonly progress: Progress;
  readonly rounds: ScrapeRounds;
  /** It is shown the true values of the series up to this one. */
  released?: number;
  /** `upTo` as it is on disk. */
  savedUpTo?: number;
  /** The series up to each `upTo` are 0 until its round is over. Oldest first. */
  holds: { upTo: number; round: Round; isOver?: boolean }[];
  isAddress?: boolean;
  /** It has been shown counters since the collector started. */
  isPresent?: boolean;
}

function newReader(progress: Progress): Reader {
  return { progress, rounds: new ScrapeRounds(progress), released: progress.upTo, savedUpTo: progress.upTo, holds: [] };
}

const scrapeOf = (scraper: Scraper): Scrape => (typeof scraper === 'string' ? { name: scraper } : scraper);

export class NewSeries {
  /** The least recent first. */
  private readonly readers = new Map<string, Reader>();
  private numbered = 0;
  private latest = 0;
  private isReady = false;
  private hasCheckpoint: boolean;

  /** `saved` is part of the checkpoint, so a series that is born while the collector is down is new after it. */
  constructor(
    private readonly series: ReadonlyMap<string, Total>,
    private readonly saved: Table<SavedScraper>,
  ) {
    this.hasCheckpoint = this.isAllSaved;
    const older: string[] = [];
    for (const [key, row] of saved) {
      if (row === true) older.push(key);
      else if (typeof row === 'number') this.numbered++;
      else this.readers.set(key, newReader({ ...row }));
      if (row !== true) this.latest = Math.max(this.latest, typeof row === 'number' ? row : (row.upTo ?? 0));
    }
    if (older.length > 0) this.numberSeries();
    for (const name of older) this.save(name, this.add(name, { upTo: this.latest }));
  }

  /** To be called often, from the moment that the collector is ready. */
  count(now: number): void {
    // A series that goes must lose its number before it can return.
    if (this.readers.size > 0 && (!this.isReady || this.numbered !== this.series.size)) this.numberSeries();
    if (this.isReady) return;
    this.isReady = true;
    // To a scraper that came during the first catch-up, all that was read in it is history.
    for (const [name, reader] of this.readers) {
      if (reader.released !== undefined) continue;
      reader.released = this.startOf(reader.isAddress, now);
      reader.progress.upTo = reader.released;
      this.save(name, reader);
    }
  }

  /** Remembers a scraper that came before the collector was ready. */
  meet(scraper: Scraper): void {
    const { name, connection } = scrapeOf(scraper);
    const reader = this.add(name, {});
    reader.isAddress = connection !== undefined;
    this.save(name, reader);
  }

  /** The caller has just tried to save. */
  totalsFor(scraper: Scraper, now: number): [string, Total][] {
    const scrape = scrapeOf(scraper);
    const { name } = scrape;
    this.hasCheckpoint ||= this.isAllSaved;
    this.count(now);
    this.numberSeries();
    const reader = this.add(name, { upTo: this.startOf(scrape.connection !== undefined, now) });
    if (!this.saved.changed.has(name)) reader.savedUpTo = (this.saved.get(name) as Progress | undefined)?.upTo;
    if (scrape.connection) this.noteAddress(reader, now);
    const released = this.release(reader, scrape, now);
    this.save(name, reader);

    const totals: [string, Total][] = [];
    for (const [key, total] of this.series) {
      // Prometheus has these counts under their old names, and some other stores count a series' first value.
      if (isRetired(key)) continue;
      const isHeld = (this.saved.get(key) as number) > released;
      totals.push([key, !isHeld ? total : typeof total === 'number' ? 0 : total.map(() => 0)]);
    }
    return totals;
  }

  private get isAllSaved(): boolean {
    return this.saved.size > 0 && this.saved.changed.size === 0;
  }

  /** Ends the holds whose rounds are over, and begins one for what is new. Returns the last series to show as it is. */
  private release(reader: Reader, scrape: Scrape, now: number): number {
    const { rounds, progress } = reader;
    let released = reader.released ?? this.latest;
    rounds.note(scrape, now);
    if (scrape.missedLast) reader.holds = [];
    for (const hold of reader.holds) hold.isOver ||= rounds.isOver(hold.round, scrape, now);
    // Until the checkpoint knows that a true value may be out, a restart would show 0 after it.
    const safeUpTo = this.hasCheckpoint ? (reader.savedUpTo ?? 0) : this.latest;
    for (const { isOver, upTo } of reader.holds) {
      if (!isOver || upTo > safeUpTo) break;
      released = Math.max(released, upTo);
    }
    reader.holds = reader.holds.filter(({ upTo }) => upTo > released);
    if (this.latest > (reader.holds.at(-1)?.upTo ?? released)) {
      reader.holds.splice(MAX_HOLDS - 1, 1, { upTo: this.latest, round: rounds.begin(scrape, now) });
    }
    reader.released = released;
    // A receiver that is down must still get its zeros after a restart.
    progress.upTo = scrape.missedLast ? released : this.latest;
    return released;
  }

  /**
   * To a new scraper, every series is history. But if all known addresses are away, a new one is likely to be one of
   * them, as when containers are restarted, and it carries on from there.
   */
  private startOf(isAddress: boolean | undefined, now: number): number {
    if (!isAddress) return this.latest;
    let furthest = 0;
    let isRecent = false;
    for (const { progress, isPresent } of this.readers.values()) {
      const { seenAt, upTo } = progress;
      if (seenAt === undefined || upTo === undefined) continue;
      const silentMs = now - seenAt;
      if (isPresent && silentMs < AWAY_MS) return this.latest;
      isRecent ||= silentMs < MOVED_WITHIN_MS;
      furthest = Math.max(furthest, upTo);
    }
    return isRecent ? furthest : this.latest;
  }

  /** A scraper that returns may have used any address that appeared while it was away, and seen true values there. */
  private noteAddress(reader: Reader, now: number): void {
    const { progress } = reader;
    const { seenAt = now } = progress;
    for (const { progress: other } of now - seenAt < AWAY_MS ? [] : this.readers.values()) {
      if (other === progress || (other.arrivedAt ?? 0) <= seenAt) continue;
      reader.released = Math.max(reader.released ?? 0, other.upTo ?? 0);
      progress.arrivedAt = now;
    }
    progress.arrivedAt ??= now;
    progress.seenAt = now;
    reader.isPresent = true;
  }

  /** Makes a scraper the most recent. `progress` is for one that is not known. */
  private add(name: string, progress: Progress): Reader {
    const reader = this.readers.get(name) ?? newReader(progress);
    this.readers.delete(name);
    this.readers.set(name, reader);
    for (const oldest of this.readers.keys()) {
      if (this.readers.size <= MAX_SCRAPERS) break;
      this.readers.delete(oldest);
      this.saved.delete(oldest);
    }
    return reader;
  }

  private save(name: string, { progress }: Reader): void {
    const before = this.saved.get(name);
    const savedAt = (typeof before === 'object' && before.seenAt) || 0;
    const hasNewcomer = [...this.readers.values()].some((other) => (other.progress.arrivedAt ?? 0) > savedAt);
    const isStale = progress.seenAt !== undefined && (hasNewcomer || progress.seenAt - savedAt >= SEEN_STEP_MS);
    const isSame =
      typeof before === 'object' && isDeepStrictEqual({ ...before, seenAt: 0 }, { ...progress, seenAt: 0 });
    if (isStale || !isSame) this.saved.set(name, { ...progress });
  }

  private numberSeries(): void {
    const { saved, series } = this;
    for (const key of series.keys()) {
      if (saved.has(key)) continue;
      saved.set(key, ++this.latest);
      this.numbered++;
    }
    if (this.numbered === series.size) return;
    for (const [key, row] of saved) if (typeof row === 'number' && !series.has(key)) saved.delete(key);
    this.numbered = series.size;
  }
}
