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

export function lines(...parts: string[]): string {
  return parts.join('\n');
}

/** In brackets, indented when it has several lines. */
export function nested(...parts: string[]): string {
  const text = lines(...parts);
  return text.includes('\n') ? `(\n${text.replace(/^/gm, '  ')}\n)` : `(${text})`;
}
