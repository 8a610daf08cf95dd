import { type Case, series } from './support.ts';

const RUN = { repo: 'acme/app', run: '7' };
const JOB = { ...RUN, job_id: '11', job_name: 'test' };
const OTHER_HOST = { instance: 'runner:9464' };
const queued = (values, labels = {}) =>
  series('agent_ci_job_queued_timestamp_seconds', values, { ...JOB, state: 'queued', ...labels });
const seenUntil = (last) =>
  series('agent_ci_job_seen_timestamp_seconds', (m) => Math.min(m, last) * 60, { ...JOB, state: 'queued' });
const held = (values, labels = {}) => series('agent_ci_run_awaiting_approval', values, { ...RUN, ...labels });

export const CI_CASES: Record<string, Case[]> = {
  AgentCiJobStuck: [
    {
      name: 'fires once after 15m and the debounce, though two hosts watch',
      series: [queued(0), queued(0, OTHER_HOST)],
      firing: { 15.5: [], 16: ['warning'] },
      says: {
        at: 17,
        labels: { ...JOB, severity: 'warning' },
        summary: 'A CI job has no runner.',
        description: 'The job test in run 7 of acme/app has been queued with no runner for 17m 0s.',
      },
    },
    {
      name: 'is silent for a job picked up inside the debounce',
      series: [queued((m) => (m < 16 ? 0 : undefined))],
      silentUntil: 19,
    },
    {
      name: 'is silent for jobs that wait on an environment or a concurrency group',
      series: [queued(0, { state: 'waiting' }), queued(0, { job_id: '12', state: 'pending' })],
      silentUntil: 30,
    },
    { name: 'does not begin while GitHub cannot be read', series: [queued(0), seenUntil(14)], silentUntil: 40 },
    {
      name: 'does not end while GitHub cannot be read',
      series: [queued(0), seenUntil(17)],
      firing: { 40: ['warning'] },
    },
    {
      name: 'outlasts a restart of the collector',
      series: [queued((m) => (m === 18 ? undefined : 0)), series('up', (m) => m !== 18)],
      firing: { 18: ['warning'], 18.5: ['warning'] },
    },
  ],
  AgentCiAwaitingApproval: [
    {
      name: 'fires once after the debounce, though two hosts watch',
      series: [held(1), held(1, OTHER_HOST)],
      firing: { 0.5: [], 1: ['warning'] },
      says: {
        at: 2,
        labels: { ...RUN, severity: 'warning' },
        summary: 'A CI run waits for a maintainer.',
        description:
          'No job in run 7 of acme/app will start until a maintainer approves it. It has been held for at least 1m.',
      },
    },
    { name: 'is silent for a run approved at once', series: [held((m) => m < 1 || undefined)], silentUntil: 5 },
  ],
};
