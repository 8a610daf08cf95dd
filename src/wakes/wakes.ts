// The armed wakes. Their thresholds go out as gauges, the rules decide, and this releases each caller once.
import { randomBytes } from 'node:crypto';
import { span } from '../base/duration.ts';
import type { AgentEvent } from '../events/event.ts';
import { awakeSince, type Moment } from '../fold/moment.ts';
import { type Session, sessionKey } from '../fold/session.ts';
import type { FleetState } from '../fold/state.ts';
import type { Table } from '../fold/table.ts';
import type { CiReading } from '../probes/github/ci.ts';
import { type Disk, readDisk } from '../probes/host/host.ts';
import type { Probe } from '../probes/runner.ts';
import { admit, conditionOf, type WakeInputs } from './admission.ts';
import { endedCi, firingAlert, lowDisk, quietLoad, stuckCi } from './findings.ts';
import type { FiringAlert } from './prometheus.ts';
import { WakeRefused, type WakeRequest } from './request.ts';
import { ScrapeWatch } from './scrape-watch.ts';
import { alertOf, type Condition, describe, type Result, type Wake } from './wake.ts';

/** A pending wake, with the readings that its rule needs. */
export type ArmedWake = Wake & { disk?: Disk; ci?: CiReading };

export interface WakeStore {
  readonly state: FleetState;
  readonly tables: { wakes: Table<Wake> };
  /** Folds events, and saves them together with the tables. */
  amend(events: AgentEvent[]): void;
  requireWritable(): void;
}

interface Watch {
  askedAt: number;
  polls: number;
  /** Since when every load reading has been low. They are taken more often than Prometheus usually scrapes. */
  quietSince: number;
  disk?: Disk;
}

/** How long a result is kept for a caller that lost its connection. */
const RESULT_KEPT_MS = 15 * 60_000;
const MAX_RESULTS = 1000;

export class Wakes implements Probe {
  readonly name = 'prometheus';
  readonly intervalMs = 1000;
  readonly scrapes = new ScrapeWatch();
  private readonly table: Table<Wake>;
  private readonly watches = new WeakMap<Wake, Watch>();
  private failure?: string;

  constructor(
    private readonly store: WakeStore,
    private readonly inputs: WakeInputs,
    private readonly moment: () => Moment,
    private readonly limit: number,
  ) {
    this.table = store.tables.wakes;
    inputs.ci?.watch(() => this.pending().flatMap(({ condition }) => (condition.kind === 'ci' ? [condition] : [])));
  }

  pending(): Wake[] {
    return [...this.table.values()].filter((wake) => !wake.result);
  }

  armed(): ArmedWake[] {
    return this.pending().map((wake) => {
      const ci = wake.condition.kind === 'ci' ? this.inputs.ci?.latest(wake.condition) : undefined;
      return { ...wake, disk: this.watchOf(wake).disk, ci };
    });
  }

  /** Polling a wake renews its lease. */
  get(id: string): Wake | undefined {
    const wake = this.table.get(id);
    if (wake) this.watchOf(wake).askedAt = this.moment().now;
    return wake;
  }

  async arm(request: WakeRequest, session: Session | undefined, uid?: number): Promise<Wake> {
    const condition = conditionOf(request, session, this.inputs);
    const result = await admit(condition, this.inputs, this.moment().now);
    const wake: Wake = {
      id: randomBytes(8).toString('hex'),
      condition,
      armedAt: this.moment().now,
      timeoutMs: Math.round(request.timeout_seconds * 1000),
      leaseMs: request.lease_seconds && request.lease_seconds * 1000,
      caller: session && { agent: session.agent, session: session.id },
      uid,
    };
    if (result) return { ...wake, result: { ...result, already: true } };
    if (this.pending().length >= this.limit) {
      this.store.state.totals.add('agent_exporter_limit_hits_total', ['wakes']);
      throw new WakeRefused(
        `The limit of ${this.limit} armed wakes is reached. Cancel one, or raise limits.wakes.`,
        429,
      );
    }
    this.store.requireWritable();
    this.table.set(wake.id, wake);
    this.watchOf(wake);
    const park = { park: wake.id, time: wake.armedAt, deadline_seconds: request.timeout_seconds };
    const detail = describe(condition);
    this.store.amend(wake.caller ? [{ type: 'parked', kind: 'condition', ...wake.caller, ...park, detail }] : []);
    return wake;
  }

  cancel(wake: Wake): void {
    this.end(wake, { state: 'cancelled', message: `The wait for ${describe(wake.condition)} was cancelled.` });
  }

  /** Ends wakes that timed out, are over or were abandoned. Not part of `run`, so a slow Prometheus delays none. */
  expire(): void {
    const moment = this.moment();
    for (const wake of this.table.values()) {
      const { condition, endedAt, leaseMs = Number.POSITIVE_INFINITY } = wake;
      const over = condition.kind === 'ci' ? endedCi(condition, this.inputs.ci?.latest(condition)) : undefined;
      if (endedAt !== undefined) {
        const isCrowded = this.table.size > this.limit + MAX_RESULTS;
        if (isCrowded || awakeSince(endedAt, moment) > RESULT_KEPT_MS) this.table.delete(wake.id);
      } else if (over) {
        this.end(wake, over);
      } else if (awakeSince(wake.armedAt, moment) >= wake.timeoutMs) {
        const message = `Timed out after ${span(wake.timeoutMs)} waiting for ${describe(condition)}.`;
        this.end(wake, { state: 'timed_out', message: message + this.timeoutCaveat(wake) });
      } else if (awakeSince(this.watchOf(wake).askedAt, moment) > leaseMs) {
        this.end(wake, { state: 'abandoned', message: 'Nobody asked after the wake, so it was dropped.' });
      }
    }
  }

  /** Asks Prometheus only while a wake is pending. */
  async run(): Promise<void> {
    const pending = this.pending();
    if (pending.length === 0 || !this.inputs.prometheus) return;
    for (const wake of pending) {
      const watch = this.watchOf(wake);
      const { condition } = wake;
      watch.polls++;
      if (condition.kind === 'load' && !quietLoad(condition, this.inputs.load())) watch.quietSince = this.moment().now;
      if (condition.kind === 'disk') watch.disk = await readDisk(condition.path).catch(() => undefined);
    }
    const alerts = await this.inputs.prometheus.firing().catch((error: Error) => {
      this.failure = error.message;
      throw error;
    });
    this.failure = undefined;
    for (const wake of pending) {
      const result = await this.verdictOn(wake, alerts);
      if (result) this.end(wake, result);
    }
  }

  /** A rule works on readings that are a scrape or a poll old, so a firing alert is confirmed with fresh ones. */
  private async verdictOn(wake: Wake, alerts: FiringAlert[]): Promise<Result | undefined> {
    const condition: Condition = wake.condition;
    if (condition.kind === 'alert') return firingAlert(condition, alerts);
    if (!alerts.some(({ labels }) => labels.wake === wake.id && labels.alertname === alertOf(condition))) return;
    const { now } = this.moment();
    if (condition.kind === 'disk') return lowDisk(condition, this.watchOf(wake).disk);
    if (condition.kind === 'load') {
      const holdMs = condition.for_seconds * 1000;
      const hasHeld = now - this.watchOf(wake).quietSince >= holdMs && this.scrapes.hasCovered(holdMs, now);
      return hasHeld ? quietLoad(condition, this.inputs.load()) : undefined;
    }
    // The alert outlasts a failed read by a scrape or two. Trying again is left to the probe's next poll.
    if (this.inputs.ci?.latest(condition)?.isStale) return;
    const reading = await this.inputs.ci?.read(condition).catch(() => undefined);
    return reading && (endedCi(condition, reading) ?? stuckCi(condition, reading, now));
  }

  /** Why a timeout may not mean that the condition never held. */
  private timeoutCaveat({ condition }: Wake): string {
    if (this.failure) return ` The collector ${this.failure}.`;
    if (condition.kind === 'ci' && this.inputs.ci?.latest(condition)?.isStale) return ' GitHub could not be asked.';
    const needsScrapes = condition.kind !== 'alert' && this.scrapes.lastAt === undefined;
    return needsScrapes ? ' No Prometheus has scraped this collector.' : '';
  }

  private end(wake: Wake, result: Result): void {
    if (wake.result) return;
    const { id: park, caller } = wake;
    const time = this.moment().now;
    this.table.set(park, Object.assign(wake, { result, endedAt: time }));
    const session = caller && this.store.state.sessions.get(sessionKey(caller.agent, caller.session));
    const type = result.state === 'cancelled' || result.state === 'abandoned' ? 'park_cancelled' : 'woken';
    const isParked = caller && session?.parks.some((open) => open.id === park);
    this.store.amend(isParked ? [{ type, ...caller, park, time, polls: this.watchOf(wake).polls }] : []);
  }

  /** Not saved, so a restart gives every caller a new lease in which to find the collector again. */
  private watchOf(wake: Wake): Watch {
    const { now } = this.moment();
    const watch = this.watches.get(wake) ?? { askedAt: now, polls: 0, quietSince: now };
    this.watches.set(wake, watch);
    return watch;
  }
}
