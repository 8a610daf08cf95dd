// What the probes of the host and of GitHub found.
import { labelValue } from '../fold/labels.ts';
import type { CiReading, WaitingJob } from '../probes/github/ci.ts';
import { type Gauge, gauge, inSeconds, type Sample } from './snapshot.ts';

const MAX_CI_SERIES = 2000;

function perDisk(name: string, help: string, field: 'freeBytes' | 'sizeBytes'): Gauge {
  return gauge(name, help, ['mount'], ({ host }) => host?.disks.map((d) => [d[field], labelValue(d.mount)]) ?? []);
}

export const HOST_GAUGES: readonly Gauge[] = [
  ...[1, 5, 15].map((minutes, i) =>
    gauge(`agent_host_load${minutes}`, `The ${minutes}-minute load average. Absent on Windows.`, [], ({ host }) => [
      [host?.load?.[i]],
    ]),
  ),
  gauge('agent_host_cpus', 'Logical CPUs.', [], ({ host }) => [[host?.cpus]]),
  gauge('agent_host_memory_available_bytes', 'Memory that programs can still take.', [], ({ host }) => [
    [host?.memoryAvailableBytes],
  ]),
  gauge(
    'agent_host_intermittent',
    '1 if the host may go silent, as a laptop does: it has a battery, or `intermittent` is set. Else 0.',
    [],
    ({ isIntermittent }) => (isIntermittent === undefined ? [] : [[Number(isIntermittent)]]),
  ),
  perDisk('agent_host_disk_free_bytes', 'Space that an ordinary user can still write.', 'freeBytes'),
  perDisk('agent_host_disk_size_bytes', 'The size of a volume.', 'sizeBytes'),
];

/** A job can be in several readings, such as its pull request's and its repository's. The newest counts. */
function waitingJobs(readings: CiReading[]): (WaitingJob & { readAt: number })[] {
  const oldestFirst = readings.toSorted((a, b) => a.readAt - b.readAt);
  const jobs = new Map(oldestFirst.flatMap(({ jobs, readAt }) => jobs.map((job) => [job.id, { ...job, readAt }])));
  return [...jobs.values()].sort((a, b) => a.queuedAt - b.queuedAt).slice(0, MAX_CI_SERIES);
}

function perJob(name: string, help: string, moment: 'queuedAt' | 'readAt'): Gauge {
  return gauge(name, help, ['repo', 'run', 'job_id', 'job_name', 'state'], ({ ci = [] }) =>
    waitingJobs(ci).map((job): Sample => {
      return [inSeconds(job[moment]), job.repo, String(job.run), String(job.id), labelValue(job.name), job.state];
    }),
  );
}

export const CI_GAUGES: readonly Gauge[] = [
  perJob(
    'agent_ci_job_queued_timestamp_seconds',
    'When a CI job began to wait: for a runner (queued), an environment (waiting) or a concurrency group (pending).',
    'queuedAt',
  ),
  perJob(
    'agent_ci_job_seen_timestamp_seconds',
    'When GitHub last said that the job still waits. It stands still while GitHub cannot be read.',
    'readAt',
  ),
  gauge(
    'agent_ci_run_awaiting_approval',
    'A run that a maintainer must approve. Always 1.',
    ['repo', 'run'],
    ({ ci = [] }) => {
      const runs = new Map(ci.flatMap(({ held }) => held.map(({ repo, run }) => [run, repo])));
      return [...runs].slice(0, MAX_CI_SERIES).map(([run, repo]): Sample => [1, repo, String(run)]);
    },
  ),
];
