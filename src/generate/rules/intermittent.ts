// A host that may go silent, as a laptop does when its lid is closed, pages nobody while it is away.
import { span } from '../../base/duration.ts';
import type { AlertsConfig } from '../../config/alerts.ts';
import { freshFor, lines, nested, selectorFor, upSeries } from './promql.ts';

const GAUGE = 'agent_host_intermittent';
export const REMEMBERED = 'instance:agent_host_intermittent:remembered';

function remembered(config: AlertsConfig, modifier = ''): string {
  return `last_over_time(${selectorFor(config)(REMEMBERED)}[30d]${modifier})`;
}

/** The hosts that last said that they are intermittent. */
export const intermittentHosts = (config: AlertsConfig): string => `${remembered(config)} == 1`;

/**
 * A sleeping host cannot say what it is, and a holiday may outlast Prometheus' retention. So the gauge is copied when
 * it changes, and the copy is renewed while the target is down. Once an hour keeps a month of it cheap to read.
 */
export function rememberIntermittent(config: AlertsConfig): { record: string; expr: string } {
  const select = selectorFor(config);
  const isStillSo = nested(
    `${select(GAUGE)} == 1`,
    `or ${intermittentHosts(config)} and on (instance) ${upSeries(config)} == 0`,
  );
  return {
    record: REMEMBERED,
    expr: lines(
      `${select(GAUGE)} != ${remembered(config)}`,
      `or ${isStillSo} unless present_over_time(${select(REMEMBERED)}[1h])`,
    ),
  };
}

/**
 * `expr`, without the intermittent hosts that have gone silent or are only just back. What is known of those dates
 * from before their sleep, and a timer that ran through it has not seen anyone wait. A restart is too short to count.
 * This is no recording rule, since a Prometheus that slept too may run that rule's group last.
 */
export function unlessAway(config: AlertsConfig, expr: string): string {
  const fresh = span(freshFor(config));
  const heard = (modifier = ''): string => `present_over_time(${selectorFor(config)(GAUGE)}[${fresh}]${modifier})`;
  const earlier = ` offset ${fresh}`;
  const away = nested(`${remembered(config, earlier)} == 1`, `unless on (instance) (${heard()} and ${heard(earlier)})`);
  return `${expr} unless on (instance) ${away}`;
}
