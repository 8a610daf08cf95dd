// `npm run bench:fleet`. Exits with 1 unless Prometheus and vmalert both find exactly the planted stalls.
import { availableParallelism, cpus, loadavg, totalmem } from 'node:os';
import { setTimeout as sleep } from 'node:timers/promises';
import { Command } from 'commander';
import { Served } from '../speed/served.ts';
import { wholeNumber } from '../support/options.ts';
import { Engine, type Placed } from './engine.ts';
import { footprintTable, sizingTable, timingTable, whole } from './report.ts';
import { fleetSessions, historyOf, resumptionOf, type Session } from './sessions.ts';
import { queryValue, startStack } from './stack.ts';

const GIVE_UP_SECONDS = 210;
/** The default of `limits.sessions`, past which a session has no series. */
const MOST_SESSIONS_A_COLLECTOR = 2000;

const command = new Command('bench:fleet')
  .option('--collectors <number>', 'how many collectors to run', wholeNumber, 20)
  .option('--sessions <number>', 'how many sessions they hold in all', wholeNumber, 10_000)
  .parse();
const options = command.opts<{ collectors: number; sessions: number }>();
if (options.sessions > options.collectors * MOST_SESSIONS_A_COLLECTOR)
  command.error(`error: a collector exports at most ${MOST_SESSIONS_A_COLLECTOR} sessions. Raise --collectors.`);

async function post(collector: Served, events: string[]): Promise<void> {
  if (events.length === 0) return;
  const accepted = await collector.post(events.join('\n'));
  if (accepted !== events.length) throw new Error(`A collector accepted ${accepted} of ${events.length} events.`);
}

async function startHost(sessions: Session[]) {
  const collector = new Served();
  await collector.ready();
  await post(collector, historyOf(sessions));
  return { collector, sessions, instance: new URL(await collector.url()).host };
}

const loadBefore = loadavg()[0] ?? 0;
const all = fleetSessions(options.sessions);
const shareOf = (host: number): number => Math.round((host * all.length) / options.collectors);
const hosts = await Promise.all(
  Array.from({ length: options.collectors }, (_, host) => startHost(all.slice(shareOf(host), shareOf(host + 1)))),
);
const placed = new Map<string, Placed>(
  hosts.flatMap(({ sessions, instance }) => sessions.map((session) => [session.id, { ...session, instance }] as const)),
);
const { prometheus, store, vmalert } = await startStack(hosts.map(({ instance }) => instance));
const engines = [prometheus, vmalert].map((server) => new Engine(server, placed));

// Groups are timed only from the resumption on, when both engines hold the whole fleet.
let hasResumed = false;
const isSettled = (engine: Engine): boolean => engine.missed().length + engine.unresolved().length === 0;
while (!(hasResumed && engines.every(isSettled)) && prometheus.child.seconds < GIVE_UP_SECONDS) {
  await sleep(3000);
  await Promise.all(engines.map((engine) => engine.poll(hasResumed)));
  if (hasResumed || !engines.every((engine) => engine.hasSeenAll())) continue;
  await Promise.all(hosts.map(({ collector, sessions }) => post(collector, resumptionOf(sessions))));
  hasResumed = true;
}

const footprint = {
  hosts: hosts.length,
  sessions: all.length,
  prometheusMegabytes: prometheus.child.megabytes('VmHWM'),
  storeMegabytes: store.child.megabytes('VmHWM'),
  series: await queryValue(prometheus, 'sum(scrape_samples_scraped)'),
  sessionSeries: await queryValue(prometheus, 'count({__name__=~"agent_session_.+"})'),
};
const failures = engines.flatMap((engine) =>
  [
    ...engine.faults,
    ...engine.missed().map(({ id, reason }) => `missed the stall of ${id} (${reason})`),
    ...engine.unresolved().map((id) => `still alerts on ${id}`),
  ].map((failure) => `${engine.server.name}: ${failure}`),
);
if (!hasResumed)
  failures.push('The engines never both saw every stall. If the load is high, the machine may be too busy.');
for (const server of [prometheus, store]) {
  const count = await queryValue(server, 'count(agent_session_info)');
  if (count !== all.length) failures.push(`${server.name} holds ${count} of ${all.length} sessions.`);
}

const planted = all.filter(({ reason }) => reason).length;
const resumed = all.filter(({ resumes }) => resumes).length;
const outcome = (engine: Engine): string =>
  `${engine.server.name}: ${planted - engine.missed().length} of ${planted} stalls firing` +
  `${engine.foundAfter ? ` ${whole(engine.foundAfter)} s after its start` : ''}, ` +
  `${engine.unresolved().length} of ${resumed} passing stalls unresolved, ${engine.faults.size} false alerts or failed rules.`;
const sections = [
  `${cpus()[0]?.model}, ${availableParallelism()} cores, ${whole(totalmem() / 1e9)} GB, Node ${process.version}. ` +
    `Load ${loadBefore.toFixed(1)} before and ${loadavg()[0]?.toFixed(1)} at the end.`,
  `${hosts.length} collectors, ${whole(all.length)} sessions, ${whole(process.uptime())} s.`,
  engines.map(outcome).join('\n'),
  footprintTable(footprint),
  ...(engines.every(({ timings }) => timings.size > 0) ? [timingTable(engines), sizingTable(footprint, engines)] : []),
];
console.log(sections.join('\n\n'));
for (const failure of failures) console.error(failure);
// Exiting is what stops the children and removes their folders.
process.exit(failures.length > 0 ? 1 : 0);
