// Finds where a collector's live series begin in Prometheus, which is where their history has to end.
import { reasonOf, UserError } from '../../base/errors.ts';
import { Prometheus } from '../../wakes/prometheus.ts';
import { printable } from '../kit/terminal.ts';
import { COUNTERS, type Labels, seriesText } from './open-metrics.ts';

export interface FirstScrape {
  /** In epoch milliseconds. */
  time: number;
  /** By the series' text. */
  values: Map<string, number>;
  /** Some of the collector's series have a `user`, now or at that scrape. */
  hasOwners: boolean;
}

/** It is scraped with the other counters, has few series, and is in no backfill. */
const MARKER = 'agent_exporter_lines_total';
const SEARCHED_DAYS = 1000;

const flagsFor = (labels: Labels): string =>
  Object.entries(labels)
    .map(([name, value]) => `--label ${name}=${printable(value)}`)
    .join(' ');

async function search(prometheus: Prometheus, target: Labels, now: number): Promise<FirstScrape> {
  const marker = seriesText(MARKER, target);
  const tomorrow = Math.ceil(now / 1000) + 86_400;
  const scraped = await prometheus.ranges(
    `count without (agent) (count_over_time(${marker}[1d]))[${SEARCHED_DAYS}d:1d] @ ${tomorrow}`,
  );
  const firstDay = scraped.find(({ metric }) => seriesText(MARKER, metric) === marker)?.values[0]?.[0];
  if (firstDay === undefined) {
    const remedy =
      scraped.length > 0
        ? `Give all of one target's labels: ${scraped.map(({ metric }) => flagsFor(metric)).join(', or ')}`
        : 'Check --label, or start the collector and wait for its first scrape';
    throw new UserError(`Prometheus at ${prometheus.url} has no counters with exactly these labels. ${remedy}.`);
  }
  const samples = await prometheus.ranges(`${marker}[1d] @ ${firstDay}`);
  const own = samples.filter(({ metric: { __name__, agent, ...labels } }) => seriesText(MARKER, labels) === marker);
  const time = Math.min(...own.map(({ values }) => values[0]?.[0] ?? firstDay));
  const values = new Map<string, number>();
  for (const [name] of COUNTERS) {
    for (const { metric, value } of await prometheus.query(`${seriesText(name, target)} @ ${time}`)) {
      const { __name__, ...labels } = metric;
      values.set(seriesText(name, labels), Number(value[1]));
    }
  }
  const owned = (at: number): string => `count by (user) (${seriesText('model_calls_total', target)} @ ${at})`;
  const users = await prometheus.query(`${owned(time)} or ${owned(now / 1000)}`);
  return { time: Math.round(time * 1000), values, hasOwners: users.some(({ metric }) => metric.user !== undefined) };
}

export function firstScrape(url: string, target: Labels, now: number): Promise<FirstScrape> {
  return search(new Prometheus(url), target, now).catch((error) => {
    throw error instanceof UserError ? error : new UserError(`${reasonOf(error)}. Check --prometheus-url.`);
  });
}
