// Checks each kind of condition against current readings. Each gives a result, or undefined if it does not hold.
import type { CiReading, WaitingJob } from '../probes/github/ci.ts';
import type { Disk, HostFacts } from '../probes/host/host.ts';
import type { FiringAlert } from './prometheus.ts';
import { type ConditionOf, type Result, targetName } from './wake.ts';

export const GB = 1e9;
const AVERAGE_SECONDS = [60, 300, 900];

export function quietLoad({ below }: ConditionOf<'load'>, load: HostFacts['load']): Result | undefined {
  if (!load || load[0] >= below) return undefined;
  const [load1, load5, load15] = load;
  const averages = load.map((average) => average.toFixed(2));
  const message = `The load is ${averages[0]}, below ${below} (1, 5 and 15 minutes: ${averages.join(', ')}).`;
  return { state: 'fired', message, facts: { load1, load5, load15 } };
}

/** Whether the load has already been low for long enough. The load averages look back 15 minutes at most. */
export function wasQuiet({ below, for_seconds }: ConditionOf<'load'>, load: HostFacts['load']): boolean {
  const covering = AVERAGE_SECONDS.findIndex((seconds) => seconds >= for_seconds);
  return load !== undefined && covering >= 0 && load.slice(0, covering + 1).every((average) => average < below);
}

export function lowDisk({ below_gb, path }: ConditionOf<'disk'>, disk: Disk | undefined): Result | undefined {
  if (!disk || disk.freeBytes >= below_gb * GB) return undefined;
  const { mount, freeBytes, sizeBytes } = disk;
  const message = `${path} has ${(freeBytes / GB).toFixed(1)} GB free, below ${below_gb} GB (volume ${mount}).`;
  return { state: 'fired', message, facts: { mount, free_bytes: freeBytes, size_bytes: sizeBytes } };
}

/** The jobs that have no runner, the oldest first. */
export function queuedJobs({ jobs }: CiReading): WaitingJob[] {
  return jobs.filter((job) => job.state === 'queued').sort((a, b) => a.queuedAt - b.queuedAt);
}

export function stuckCi(condition: ConditionOf<'ci'>, reading: CiReading, now: number): Result | undefined {
  if (reading.isStale) return undefined;
  const [job, ...others] = queuedJobs(reading);
  const queuedSeconds = job ? Math.floor((now - job.queuedAt) / 1000) : 0;
  if (job && queuedSeconds >= condition.queued_seconds) {
    const { name, run, url } = job;
    const more = `${others.length} more ${others.length === 1 ? 'is' : 'are'} queued`;
    const age = `${Math.floor(queuedSeconds / 60)} min, no runner`;
    return {
      state: 'fired',
      message: `The job "${name}" of ${targetName(condition)} is queued: ${age}. ${url} (${more})`,
      facts: { cause: 'no_runner', job: name, run, url, queued_seconds: queuedSeconds, more_queued: others.length },
    };
  }
  const [held] = reading.held;
  if (!held) return undefined;
  const message = `Run ${held.run} of ${held.repo} is held until a maintainer gives approval. ${held.url}`;
  return { state: 'fired', message, facts: { cause: 'awaiting_approval', run: held.run, url: held.url } };
}

export function endedCi(condition: ConditionOf<'ci'>, reading: CiReading | undefined): Result | undefined {
  if (!reading?.over) return undefined;
  const what = { run_finished: 'has finished', merged: 'was merged', closed: 'was closed' }[reading.over];
  const message = `Nothing is left to wait for: ${targetName(condition)} ${what}.`;
  return { state: 'over', message, facts: { cause: reading.over } };
}

export function firingAlert({ name, labels }: ConditionOf<'alert'>, alerts: FiringAlert[]): Result | undefined {
  const wanted = Object.entries({ ...labels, alertname: name });
  const [alert, ...others] = alerts.filter((each) =>
    wanted.every(([key, value]) => (each.labels[key] ?? '') === value),
  );
  if (!alert) return undefined;
  const said = alert.annotations?.description ?? alert.annotations?.summary ?? JSON.stringify(alert.labels);
  const more = others.length > 0 ? ` (and ${others.length} more)` : '';
  const facts = { alert_labels: alert.labels, annotations: alert.annotations, more_firing: others.length };
  return { state: 'fired', message: `${name} is firing: ${said}${more}`, facts };
}
