// Caps on what the collector holds, so that no input can exhaust its memory or flood Prometheus.
import { count, section } from './values.ts';

export const limits = section({
  label_values: count
    .default(200)
    .describe('The most values of an open-ended label, such as `project` or `tool`. The rest become `other`.'),
  sessions: count.default(2000).describe('The most sessions that have their own series.'),
  wakes: count.default(200).describe('The most wakes that may be armed at once.'),
});
