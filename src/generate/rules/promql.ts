// Pieces of PromQL. Everything here means the same in Prometheus 2.42 and 3.x.
import type { AlertsConfig } from '../../config/alerts.ts';

/** The labels that identify a session. */
export const SESSION = 'instance, agent, session';

export type Select = (metric: string, ...matchers: string[]) => string;

/** Writes series selectors that honour the user's own matchers. */
export function selectorFor({ selector }: AlertsConfig): Select {
  return (metric, ...matchers) => {
    const all = selector === undefined ? matchers : [...matchers, selector.trim()];
    return all.length > 0 ? `${metric}{${all.join(', ')}}` : metric;
  };
}

export function upSeries(config: AlertsConfig): string {
  return selectorFor(config)('up', `job="${config.job}"`);
}

/** Longer than Prometheus' default interval of a minute, so that the rules work whatever the real interval is. */
const MIN_FRESH_MS = 90_000;

/** In milliseconds: a collector whose latest sample is older has missed a scrape or a push. */
export const freshFor = (config: AlertsConfig): number => Math.max(MIN_FRESH_MS, 2.5 * config.scrape_interval);

/** Gives each series of `expr` the `user` and `team` of the series of `source` that shares `labels`, if there is one. */
export function withOwner(expr: string, labels: string, source: string): string {
  // Just after a change of owner there may be two, which would fail the join.
  const owner = `topk by (${labels}) (1, group by (${labels}, user, team) (${source}))`;
  return lines(`(${expr})`, `  * on (${labels}) group_left (user, team) ${owner}`, `or on (${labels}) (${expr})`);
}

export function lines(...parts: string[]): string {
  return parts.join('\n');
}

/** In brackets, indented when it has several lines. */
export function nested(...parts: string[]): string {
  const text = lines(...parts);
  return text.includes('\n') ? `(\n${text.replace(/^/gm, '  ')}\n)` : `(${text})`;
}
