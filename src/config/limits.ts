// Caps on what the collector holds, so that no input can exhaust its memory or flood Prometheus.
import { count, section } from './values.ts';

export const limits = section({
  label_values: count
    .default(200)
    .describe(
      'The most values of a label, such as `project` or `tool`, in use within an hour. The rest become `other`.',
    ),
  sessions: count
    .default(2000)
    .describe('The most sessions that have their own series. Those that need attention always do.'),
  wakes: count.default(200).describe('The most wakes that may be armed at once.'),
  series: count.default(50_000).describe('The most counter series in use. Further ones are counted under `other`.'),
  listed_sessions: count.default(25_000).describe('The most sessions that are listed. Idle ones make room first.'),
});
