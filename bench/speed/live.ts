// Following live sessions: what it costs when nothing happens, and how soon a new line shows.
import { setTimeout as delay } from 'node:timers/promises';
import { seriesOf, sumOf } from '../support/series.ts';
import { DAY_MS, type History, manyOldFiles } from './history.ts';
import { percentile, type Result, whole } from './result.ts';
import { Served } from './served.ts';
import { Sessions, type Transcript } from './sessions.ts';

const OLD_FILES = 25_000;
const LIVE = 50;
const SETTLE_MS = 20_000;
const SCRAPE_INTERVAL_MS = 15_000;
const APPEND_MS = 20;
const LOOK_MS = 25;
const GIVE_UP_MS = 70_000;

export async function rest(): Promise<Result[]> {
  const claude = manyOldFiles(OLD_FILES).folder;
  const sessions = new Sessions(LIVE);
  const served = new Served({ home: sessions.home, claude });
  await served.ready();
  const metrics = await served.scrape();
  const [files, listed] = [sumOf(metrics, 'agent_exporter_files'), sumOf(metrics, 'agent_sessions')];
  if (files < OLD_FILES || listed !== LIVE) throw new Error(`It follows ${files} files and ${listed} sessions.`);
  await delay(SETTLE_MS);
  const [cpuBefore, start] = [served.cpuSeconds(), served.seconds];
  for (let i = 0; i < 2; i++) await Promise.all([served.scrape(), delay(SCRAPE_INTERVAL_MS)]);
  const percent = (100 * (served.cpuSeconds() - cpuBefore)) / (served.seconds - start);
  const megabytes = served.megabytes('VmRSS');
  const open = served.openFiles();
  const cold = open.filter((path) => path.startsWith(claude)).length;
  await served.stop();
  await sessions.stop();
  return [
    {
      what: `At rest, ${whole(OLD_FILES)} old files and ${LIVE} live sessions`,
      target: '< 1% of a core, < 120 MB, no cold file open',
      measured: `${percent.toFixed(2)}%, ${whole(megabytes)} MB, ${cold} of ${open.length} descriptors`,
      isMet: percent < 1 && megabytes < 120 && cold === 0,
    },
  ];
}

/** Appends to the transcripts in turn while `goesOn`. Returns each line's milliseconds until a scrape showed it. */
async function delays(served: Served, sessions: Sessions, to: Transcript[], goesOn: (written: number) => boolean) {
  const unseen = new Set<{ session: string; context: number; at: number }>();
  const seen: number[] = [];
  let written = 0;
  const writer = setInterval(() => {
    const transcript = to[written % to.length];
    if (!transcript || !goesOn(written)) return;
    unseen.add({ session: transcript.session, context: sessions.respond(transcript), at: performance.now() });
    written += 1;
  }, APPEND_MS);
  while (goesOn(written) || unseen.size > 0) {
    await delay(LOOK_MS);
    const series = seriesOf(await served.scrape(), 'agent_session_context_tokens');
    for (const line of unseen) {
      const waited = performance.now() - line.at;
      const isShown = series.some(([labels, value]) => value >= line.context && labels.includes(line.session));
      if (!isShown && waited < GIVE_UP_MS) continue;
      seen.push(isShown ? waited : Number.POSITIVE_INFINITY);
      unseen.delete(line);
    }
  }
  clearInterval(writer);
  return seen;
}

function liveResult(what: string, times: number[]): Result {
  const p99 = percentile(times, 99);
  const measured = `${whole(p99)} ms (median ${whole(percentile(times, 50))} ms, ${times.length} lines)`;
  return { what, target: 'p99 < 1 s', measured, isMet: p99 < 1000 };
}

export async function latency(): Promise<Result[]> {
  const claude = manyOldFiles(OLD_FILES).folder;
  const sessions = new Sessions(LIVE);
  const old = Array.from({ length: 20 }, () => sessions.write(Date.now() - 40 * DAY_MS));
  const served = new Served({ home: sessions.home, claude });
  await served.ready();
  const [live, cold] = await Promise.all([
    delays(served, sessions, sessions.live, (written) => written < 500),
    delays(served, sessions, old, (written) => written < old.length),
  ]);
  await served.stop();
  await sessions.stop();
  const slowest = Math.max(...cold) / 1000;
  const measured = `${slowest.toFixed(1)} s (slowest of ${cold.length})`;
  return [
    liveResult('Line appended → gauges, live session', live),
    { what: 'Line appended → gauges, long-cold file', target: '< 60 s', measured, isMet: slowest < 60 },
  ];
}

export async function catchUp({ folder }: History): Promise<Result[]> {
  const times: number[] = [];
  for (let round = 0; round < 3; round++) {
    const sessions = new Sessions(LIVE);
    const served = new Served({ home: sessions.home, claude: folder });
    await served.url();
    let isReady = false;
    const ready = served.ready().then(() => (isReady = true));
    times.push(...(await delays(served, sessions, sessions.live, () => !isReady)));
    await ready;
    await served.stop();
    await sessions.stop();
  }
  return [liveResult('Line appended → gauges, during a catch-up', times)];
}
