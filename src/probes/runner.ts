import type { Logger } from 'pino';
import { reasonOf } from '../base/errors.ts';

export interface ProbeHealth {
  name: string;
  succeeded: boolean;
  /** In epoch milliseconds. */
  lastSuccessAt?: number;
}

/** A source of facts that no event carries. It keeps its last facts when a run fails. */
export interface Probe {
  /** The `probe` label. */
  readonly name: string;
  readonly intervalMs: number;
  /** Throws for "could not tell". */
  run(now: number): void | Promise<void>;
}

/** A run that takes longer counts as failing until it returns. */
const STUCK_MS = 120_000;

interface Slot extends Partial<ProbeHealth> {
  probe: Probe;
  after?: Slot;
  startedAt?: number;
  running?: Promise<void>;
}

/** Runs probes in the background, so that a slow or failing one never touches a scrape. */
export class ProbeRunner {
  private readonly slots: Slot[] = [];

  constructor(private readonly log: Logger) {}

  /** `after` is a probe, added earlier, whose findings this one builds on. */
  add(probe: Probe, after?: Probe): void {
    this.slots.push({ probe, after: this.slots.find((slot) => slot.probe === after) });
  }

  /** Starts those that are due, or all of them. Never rejects. */
  async run(now: number, all = false): Promise<void> {
    for (const slot of this.slots) {
      const isDue = slot.startedAt === undefined || Math.abs(now - slot.startedAt) >= slot.probe.intervalMs;
      if (slot.running || !(isDue || all)) continue;
      slot.startedAt = now;
      slot.running = this.runOnce(slot, now).finally(() => {
        slot.running = undefined;
      });
    }
    await Promise.all(this.slots.map((slot) => slot.running));
  }

  health(now: number): ProbeHealth[] {
    return this.slots.flatMap(({ probe, succeeded, lastSuccessAt, running, startedAt = now }) => {
      const isStuck = running !== undefined && now - startedAt > STUCK_MS;
      if (succeeded === undefined && !isStuck) return [];
      return [{ name: probe.name, succeeded: succeeded === true && !isStuck, lastSuccessAt }];
    });
  }

  private async runOnce(slot: Slot, now: number): Promise<void> {
    const probe = slot.probe.name;
    try {
      if (slot.after) await slot.after.running;
      await slot.probe.run(now);
      if (slot.succeeded === false) this.log.info({ probe }, 'A probe works again');
      slot.succeeded = true;
      slot.lastSuccessAt = now;
    } catch (error) {
      if (slot.succeeded !== false) this.log.warn({ probe, cause: reasonOf(error) }, 'A probe could not tell');
      slot.succeeded = false;
    }
  }
}
