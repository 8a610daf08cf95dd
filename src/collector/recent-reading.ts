// What the collector has read lately, so that the wall and `doctor` can judge it as the alert does, with no Prometheus.
import type { AlertsConfig } from '../config/alerts.ts';
import { UNKNOWN } from '../fold/labels.ts';
import { addReading, lossesIn, noReading, type Reading } from '../ingest/audit.ts';
import type { Decoded } from '../ingest/decoder.ts';

const SLOTS_PER_WINDOW = 30;

export class RecentReading {
  /** The counts of each agent, by the start of their slot of time. */
  private readonly slots = new Map<number, Map<string, Reading>>();

  constructor(private readonly limits: AlertsConfig['blind']) {}

  add(decoded: Decoded, writtenAt: number, now: number): void {
    const { window } = this.limits;
    if (decoded.lines === 0 || now - writtenAt >= window) return;
    for (const start of this.slots.keys()) if (now - start >= window) this.slots.delete(start);
    const start = now - (now % Math.ceil(window / SLOTS_PER_WINDOW));
    const slot = this.slots.get(start) ?? new Map();
    this.slots.set(start, slot);
    addTo(slot, decoded.format ?? UNKNOWN, decoded);
  }

  /** The agents whose records are not understood. */
  notUnderstood(now: number): string[] {
    const sums = new Map<string, Reading>();
    for (const [start, slot] of this.slots) {
      if (now - start < this.limits.window) for (const [agent, reading] of slot) addTo(sums, agent, reading);
    }
    return [...sums].flatMap(([agent, reading]) => (lossesIn(reading, this.limits).length > 0 ? agent : [])).sort();
  }
}

function addTo(sums: Map<string, Reading>, agent: string, reading: Reading): void {
  sums.set(agent, addReading(sums.get(agent) ?? noReading(), reading));
}
