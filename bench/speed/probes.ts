// What the process probes cost: two collectors watch the same sessions, and one has `watch_processes` off.
import { writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { setTimeout as delay } from 'node:timers/promises';
import { statusesOf } from '../support/series.ts';
import { scratchHome } from './processes.ts';
import type { Result } from './result.ts';
import { Served } from './served.ts';
import { type Agent, StandIn, startModel } from './stand-ins.ts';

const LIVE = 50;
const SILENT = 10;
const CALL_INTERVAL_MS = 10_000;
const SETTLE_MS = 30_000;
/** The result is a small difference, and CPU time is counted in steps of 10 ms. */
const MEASURE_MS = 120_000;
/**
 * The silent sessions are back-dated by this, so that the default `hang_timeout` passes just before the end. One of
 * them is then `working` only if its socket was sampled.
 */
const SILENT_MS = 600_000 - SETTLE_MS - MEASURE_MS + 3000;
const DEATH_LIMIT_MS = 12_000;

function serve(home: string, watchProcesses: boolean): Served {
  const folder = scratchHome();
  const config = { state_dir: folder, watch_processes: watchProcesses };
  writeFileSync(join(folder, 'config.yaml'), JSON.stringify(config));
  return new Served({ home }, ['--config', join(folder, 'config.yaml')]);
}

/** Throws unless every one of the sessions has the status within `limitMs`. */
async function expectStatus(served: Served, what: string, standIns: StandIn[], status: string, limitMs = 0) {
  for (const end = performance.now() + limitMs; ; await delay(500)) {
    const statuses = statusesOf(await served.scrape());
    const wrong = standIns.filter(({ session }) => statuses.get(session.id) !== status);
    if (wrong.length === 0) return;
    if (performance.now() < end) continue;
    const found = wrong.map(({ session }) => `${session.project} is ${statuses.get(session.id) ?? 'not listed'}`);
    throw new Error(`${wrong.length} of ${standIns.length} ${what} are not ${status}: ${found.slice(0, 3).join(', ')}`);
  }
}

async function percentOfCore(served: Served): Promise<number> {
  const [cpuBefore, start] = [served.cpuSeconds(), served.seconds];
  await delay(MEASURE_MS);
  return (100 * (served.cpuSeconds() - cpuBefore)) / (served.seconds - start);
}

export async function probes(): Promise<Result[]> {
  const home = scratchHome();
  const [probing, control] = [serve(home, true), serve(home, false)];
  const [model] = await Promise.all([startModel(), probing.ready(), control.ready()]);
  const start = (name: string, count: number, agents: Agent[], ageMs = 0): Promise<StandIn[]> =>
    Promise.all(
      Array.from({ length: count }, (_, index) => {
        const agent = agents[index % agents.length] as Agent;
        return StandIn.start(agent, { home, project: `${name}-${agent}-${index}`, modelPort: model.port, ageMs });
      }),
    );
  const busy = await start('busy', LIVE - SILENT, ['claude', 'codex', 'gemini']);
  // Gemini CLI's process is found by its start time, which cannot be back-dated.
  const silent = await start('silent', SILENT, ['claude', 'codex'], SILENT_MS);
  const [receiving, hung, all] = [silent.slice(0, SILENT / 2), silent.slice(SILENT / 2), [...busy, ...silent]];
  for (const standIn of all) standIn.call(hung.includes(standIn) ? 'none' : 'stream');
  let calls = 0;
  const caller = setInterval(() => busy[calls++ % busy.length]?.call('stream'), CALL_INTERVAL_MS / busy.length);
  const stopAgents = (): Promise<unknown> => {
    clearInterval(caller);
    return Promise.all(all.map(({ child }) => child.stop('SIGKILL')));
  };

  try {
    await delay(SETTLE_MS);
    const [on, off] = await Promise.all([percentOfCore(probing), percentOfCore(control)]);
    await expectStatus(control, 'silent sessions, with no probes,', silent, 'stalled:hung');
    await expectStatus(probing, 'sessions with a response arriving', [...receiving, ...busy], 'working');
    await expectStatus(probing, 'sessions with a silent model', hung, 'stalled:hung');
    await stopAgents();
    await expectStatus(probing, 'killed sessions', all, 'stalled:died', DEATH_LIMIT_MS);
    return [
      {
        what: `Process probes, ${LIVE} live sessions, ${SILENT} of them silent`,
        target: '< 0.5% of a core',
        measured: `${(on - off).toFixed(2)}% (${on.toFixed(2)}% with them, ${off.toFixed(2)}% without)`,
        isMet: on - off < 0.5,
      },
    ];
  } finally {
    await Promise.all([stopAgents(), probing.stop(), control.stop()]);
    model.stop();
  }
}
