import { table } from '../support/table.ts';
import type { Engine } from './engine.ts';
import { INTERVAL_SECONDS } from './stack.ts';

const TARGET_SECONDS = 1;
const SIZING_HOSTS = [100, 1000, 10_000];
const SIZING_SESSIONS_A_HOST = 10;

export interface Footprint {
  hosts: number;
  sessions: number;
  series: number;
  sessionSeries: number;
  prometheusMegabytes: number;
  storeMegabytes: number;
}

export const whole = (value: number): string => Math.round(value).toLocaleString('en-US');
const median = (values: number[]): number => [...values].sort((a, b) => a - b)[values.length >> 1] ?? Number.NaN;

export function timingTable(engines: Engine[]): string {
  const rows = engines.flatMap(({ server, timings }) =>
    [...timings].sort().map(([group, seconds]) => {
      const worst = Math.max(...seconds);
      const verdict = worst < TARGET_SECONDS ? 'met' : 'missed';
      return [
        server.name,
        group,
        `${seconds.length}`,
        `${median(seconds).toFixed(3)} s`,
        `${worst.toFixed(3)} s`,
        verdict,
      ];
    }),
  );
  return table(['Engine', 'Group', 'Evaluations', 'Median', 'Worst', `Worst under ${TARGET_SECONDS} s`], rows);
}

export function footprintTable(measured: Footprint): string {
  const { hosts, sessions, series, sessionSeries } = measured;
  return table(
    ['Measure', 'Value'],
    [
      ['Scraped series', whole(series)],
      ['Series a session', (sessionSeries / sessions).toFixed(1)],
      ['Other series a host', whole((series - sessionSeries) / hosts)],
      ['Prometheus, peak memory', `${whole(measured.prometheusMegabytes)} MB`],
      ['VictoriaMetrics, peak memory', `${whole(measured.storeMegabytes)} MB`],
    ],
  );
}

/** Memory is scaled by series, and the slowest group's median time by sessions. */
export function sizingTable(measured: Footprint, engines: Engine[]): string {
  const { hosts, sessions, series, sessionSeries } = measured;
  const seriesAHost = (series - sessionSeries) / hosts + (SIZING_SESSIONS_A_HOST * sessionSeries) / sessions;
  const rows = SIZING_HOSTS.map((count) => {
    const [allSeries, allSessions] = [count * seriesAHost, count * SIZING_SESSIONS_A_HOST];
    const memory = (megabytes: number): string => `${((megabytes * allSeries) / series / 1000).toFixed(1)} GB`;
    const slowest = ({ timings }: Engine): string =>
      `${((Math.max(...[...timings.values()].map(median)) * allSessions) / sessions).toFixed(2)} s`;
    return [
      ...[count, allSessions, allSeries, allSeries / INTERVAL_SECONDS].map(whole),
      ...[measured.prometheusMegabytes, measured.storeMegabytes].map(memory),
      ...engines.map(slowest),
    ];
  });
  const header = ['Hosts', 'Sessions', 'Series', 'Samples a second', 'Prometheus memory', 'VictoriaMetrics memory'];
  const sizing = table([...header, ...engines.map(({ server }) => `Slowest group, ${server.name}`)], rows);
  return `Extrapolated in a straight line, not measured, at ${SIZING_SESSIONS_A_HOST} sessions a host:\n\n${sizing}`;
}
