import { type Case, series } from './support.ts';

const wake = (id, gauges) =>
  Object.entries(gauges).map(([name, values]) => series(`agent_wake_${name}`, values, { wake: id }));
const load = (values) => series('agent_host_load1', values);
const quiet = wake('a', { load_below: 8, hold_seconds: 300 });

export const WAKE_CASES: Record<string, Case[]> = {
  AgentWakeLoadQuiet: [
    { name: 'fires after the hold', series: [load(2), ...quiet], firing: { 4.5: [], 5: ['none'] } },
    {
      name: 'a spike restarts the hold of the wake that it crosses, and of no other',
      series: [load((m) => (m === 3 ? 9 : 2)), ...quiet, ...wake('b', { load_below: 10, hold_seconds: 360 })],
      firing: { 5.5: [], 6: ['none'], 8: ['none'], 8.5: ['none', 'none'] },
      besides: ['AgentHostQuietAgain'],
    },
    {
      name: 'a failed scrape restarts the hold',
      series: [load((m) => (m === 3 ? undefined : 2)), ...quiet],
      firing: { 8: [], 8.5: ['none'] },
    },
    {
      name: "a wake that is armed later does not inherit an earlier one's hold",
      series: [load(2), ...quiet, ...wake('b', { load_below: (m) => (m < 4 ? undefined : 8), hold_seconds: 300 })],
      firing: { 8.5: ['none'], 9: ['none', 'none'] },
    },
    { name: 'is silent at the limit', series: [load(8), ...quiet], silentUntil: 10 },
  ],
  AgentWakeDiskLow: [
    {
      name: 'fires below',
      series: wake('a', { disk_free_bytes: 19e9, disk_below_bytes: 20e9 }),
      firing: { 1: ['none'] },
    },
    {
      name: 'is silent at the limit',
      series: wake('a', { disk_free_bytes: 20e9, disk_below_bytes: 20e9 }),
      silentUntil: 5,
    },
  ],
  AgentWakeCiStuck: [
    {
      name: 'fires a minute after the job has been queued for long enough',
      series: wake('a', { ci_queued_seconds: 300, ci_oldest_queued_timestamp_seconds: 60, ci_held_runs: 0 }),
      firing: { 6.5: [], 7: ['none'] },
    },
    {
      name: 'fires on a held run',
      series: wake('a', { ci_queued_seconds: 900, ci_held_runs: 1 }),
      firing: { 0.5: [], 1: ['none'] },
    },
    {
      name: 'is silent for a job that is picked up inside the debounce',
      series: wake('a', {
        ci_queued_seconds: 300,
        ci_oldest_queued_timestamp_seconds: (m) => (m < 7 ? 60 : undefined),
      }),
      silentUntil: 10,
    },
  ],
};
