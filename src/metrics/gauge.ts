import type { Snapshot } from './snapshot.ts';

/** A value followed by its label values. With no value there is no series: unknown is absent, never zero. */
export type Sample = [value: number | undefined, ...labels: string[]];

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
