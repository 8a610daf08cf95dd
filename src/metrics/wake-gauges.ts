import { labelValue } from '../fold/labels.ts';
import { GB, queuedJobs } from '../wakes/findings.ts';
import type { ArmedWake } from '../wakes/wakes.ts';
import { type Gauge, gauge, inSeconds } from './snapshot.ts';

function perWake(name: string, help: string, read: (wake: ArmedWake) => number | undefined): Gauge {
  return gauge(`agent_wake_${name}`, help, ['wake'], ({ wakes = [] }) => wakes.map((wake) => [read(wake), wake.id]));
}

export const WAKE_GAUGES: readonly Gauge[] = [
  gauge('agent_wake_info', 'An armed wake, and who waits. Always 1.', ['wake', 'kind', 'agent', 'session'], (all) =>
    (all.wakes ?? []).map(({ id, condition, caller }) => [
      1,
      id,
      condition.kind,
      caller?.agent ?? '',
      labelValue(caller?.session ?? ''),
    ]),
  ),
  perWake('deadline_timestamp_seconds', 'When the wake times out.', (wake) => inSeconds(wake.armedAt + wake.timeoutMs)),
  perWake('load_below', 'The 1-minute load that the host must stay below.', ({ condition }) =>
    condition.kind === 'load' ? condition.below : undefined,
  ),
  perWake('hold_seconds', 'For how long it must.', ({ condition }) =>
    condition.kind === 'load' ? condition.for_seconds : undefined,
  ),
  perWake('disk_below_bytes', 'The free space below which the wake fires.', ({ condition }) =>
    condition.kind === 'disk' ? condition.below_gb * GB : undefined,
  ),
  perWake('disk_free_bytes', "The free space at the wake's path.", ({ disk }) => disk?.freeBytes),
  perWake('ci_queued_seconds', 'How long a job may be queued before the wake fires.', ({ condition }) =>
    condition.kind === 'ci' ? condition.queued_seconds : undefined,
  ),
  perWake(
    'ci_oldest_queued_timestamp_seconds',
    'When its oldest job with no runner was queued. Absent while GitHub cannot be asked.',
    ({ ci }) => (ci && !ci.isStale ? inSeconds(queuedJobs(ci)[0]?.queuedAt) : undefined),
  ),
  perWake('ci_held_runs', 'Its runs that await approval. Absent while GitHub cannot be asked.', ({ ci }) =>
    ci && !ci.isStale ? ci.held.length : undefined,
  ),
];
