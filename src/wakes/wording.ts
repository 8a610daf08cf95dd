// Wakes in words, for the caller and for the wall.
import { span } from '../base/duration.ts';
import type { CiTarget } from '../probes/github/ci.ts';
import type { Condition, Wake, WakeView } from './wake.ts';

export function targetName({ repo, pr, run }: CiTarget): string {
  return pr === undefined ? `run ${run} of ${repo}` : `${repo}#${pr}`;
}

export function describe(condition: Condition): string {
  switch (condition.kind) {
    case 'load':
      return `load below ${condition.below} for ${span(Math.round(condition.for_seconds * 1000))}`;
    case 'disk':
      return `less than ${condition.below_gb} GB free at ${condition.path}`;
    case 'ci':
      return `CI of ${targetName(condition)} stuck for ${span(Math.round(condition.queued_seconds * 1000))}`;
    case 'alert':
      return [`alert ${condition.name}`, ...Object.entries(condition.labels).map((pair) => pair.join('='))].join(' ');
  }
}

export function wakeView({ id, condition, armedAt, timeoutMs, caller, result }: Wake): WakeView {
  const times = { armed: armedAt / 1000, deadline: (armedAt + timeoutMs) / 1000 };
  return { id, ...condition, state: 'pending', description: describe(condition), ...times, ...caller, ...result };
}
