// Everything that the outputs show at one moment, and how a gauge reads its series from that.
import { compareText } from '../base/text.ts';
import { STATUSES } from '../fold/session.ts';
import type { FleetState, Quota } from '../fold/state.ts';
import { needsAttention } from '../fold/status.ts';
import type { Total } from '../fold/totals.ts';
import type { SessionView } from '../fold/view.ts';
import type { CiReading } from '../probes/github/ci.ts';
import type { HostFacts } from '../probes/host/host.ts';
import type { ProbeHealth } from '../probes/runner.ts';
import type { ArmedWake } from '../wakes/wakes.ts';

export interface SourceHealth {
  format: string;
  files: number;
  unreadable: number;
}

export interface ExporterFacts {
  version: string;
  isReady: boolean;
  isSimulated: boolean;
  isStateWritable: boolean;
  /** The start counts as a reload that succeeded. */
  lastReload: { succeeded: boolean; lastSuccessAt: number };
  sources: SourceHealth[];
  probes: ProbeHealth[];
}

export interface Snapshot {
  now: number;
  /** Counters and histograms, by name and label values. */
  totals: Iterable<[string, Total]>;
  /** The most urgent first. */
  sessions: SessionView[];
  /** How many of the sessions get series of their own. Default: all. */
  maxSessions?: number;
  /** Agents to report even when they have no session. */
  agents?: readonly string[];
  quotas: Quota[];
  host?: HostFacts;
  /** The host may go silent, as a laptop does when its lid is closed. */
  isIntermittent?: boolean;
  ci?: CiReading[];
  wakes?: ArmedWake[];
  exporter?: ExporterFacts;
  /** Only in a push: false once the collector is shutting down. */
  isPushing?: boolean;
}

export function byUrgency(a: SessionView, b: SessionView): number {
  return (
    STATUSES.indexOf(a.status) - STATUSES.indexOf(b.status) || compareText(a.agent, b.agent) || compareText(a.id, b.id)
  );
}

/** Those that need attention come first, and have series however many they are: without, they would raise no alert. */
export function sessionsWithSeries({ sessions, maxSessions = sessions.length }: Snapshot): SessionView[] {
  return sessions.slice(0, Math.max(maxSessions, sessions.findLastIndex(needsAttention) + 1));
}

/** Also tells the totals that they are being shown, which a running collector must save before it shows them. */
export function fleetSnapshot(state: FleetState, sessions: SessionView[], now: number): Snapshot {
  if (state.isCaughtUp) state.totals.noteShown(now);
  // Once a window has reset, its last reading says nothing about the new one.
  const quotas = [...state.quotas.values()].filter((quota) => (quota.resetsAt ?? now) >= now);
  return { now, totals: state.totals.series, sessions: sessions.sort(byUrgency), quotas };
}

/** A value followed by its label values. With no value there is no series: unknown is absent, never zero. */
export type Sample = [value: number | undefined, ...labels: (string | undefined)[]];

export interface Gauge {
  name: string;
  help: string;
  labels: readonly string[];
  read(snapshot: Snapshot): Sample[];
}

export function gauge(name: string, help: string, labels: readonly string[], read: Gauge['read']): Gauge {
  return { name, help, labels, read };
}

export function inSeconds(milliseconds: number | undefined): number | undefined {
  return milliseconds === undefined ? undefined : milliseconds / 1000;
}
