// Folding a whole history: against ccusage, at ten times the size, and again from a checkpoint.
import { execFileSync } from 'node:child_process';
import { existsSync } from 'node:fs';
import { join } from 'node:path';
import { sumOf } from '../support/series.ts';
import { type History, historyOf } from './history.ts';
import { CLI, type Finished, ROOT, runNode, scratchHome } from './processes.ts';
import { type Result, whole } from './result.ts';
import { Served } from './served.ts';
import { USAGE_KEYS } from './template.ts';

const PEER_VERSION = '20.0.24';
const TARGETS = { claude: { title: 'Claude Code', ratio: 1 }, codex: { title: 'Codex', ratio: 2.5 } };
const ROUNDS = 5;
/** For each further call or tool call. The index takes about 80, and the rest is the slack of a growing process. */
const INDEX_BYTES_PER_ID = 100;

type Fold = (history: History) => Promise<Finished>;

async function ccusage({ agent, folder }: History): Promise<Finished> {
  const prefix = join(ROOT, '.cache', `ccusage-${PEER_VERSION}`);
  const program = join(prefix, 'node_modules/.bin/ccusage');
  if (!existsSync(program)) {
    const flags = ['--prefix', prefix, '--ignore-scripts', '--no-audit', '--no-fund'];
    execFileSync('npm', ['install', ...flags, `ccusage@${PEER_VERSION}`], { stdio: ['ignore', 2, 2] });
  }
  return runNode([program, agent, 'daily', '--offline', '--json'], { [agent]: folder });
}

export const replay: Fold = ({ folder }) => runNode([CLI, 'replay', folder]);

async function serve({ agent, folder }: History, home = scratchHome()): Promise<Finished> {
  const served = new Served({ home, [agent]: folder });
  const seconds = await served.ready();
  const finished = { seconds, stdout: await served.scrape(), peakMegabytes: served.megabytes('VmHWM') };
  await served.stop();
  return finished;
}

function isExact(metrics: string, { totals }: History): boolean {
  const counters: Record<string, string> = { calls: 'model_calls_total', tool_calls: 'agent_tool_calls_total' };
  return USAGE_KEYS.every((key) => {
    const counter = counters[key];
    return totals[key] === (counter ? sumOf(metrics, counter) : sumOf(metrics, 'model_tokens_total', `type="${key}"`));
  });
}

/** The best time, the most memory, and whether every run was exact. */
function summarise(runs: Finished[], history: History) {
  const seconds = Math.min(...runs.map((run) => run.seconds));
  const megabytes = Math.max(...runs.map((run) => run.peakMegabytes));
  const exact = runs.every((run) => isExact(run.stdout, history));
  return { seconds, megabytes, exact, rest: `${exact ? 'exact' : 'WRONG TOTALS'}, ${whole(megabytes)} MB` };
}

/** They take turns, so that a busy spell on the machine slows all alike. The first round is a warm-up. */
export async function race(history: History, folds: Fold[]): Promise<Finished[][]> {
  const runs = folds.map((): Finished[] => []);
  for (let round = 0; round <= ROUNDS; round++) {
    for (const [index, fold] of folds.entries()) runs[index]?.push(await fold(history));
  }
  return runs.map((all) => all.slice(1));
}

const sizeOf = ({ totals }: History): string => `${Number((totals.bytes / 1e9).toFixed(1))} GB`;

export async function cold(history: History): Promise<Result[]> {
  const [peer = [], ...ours] = await race(history, [ccusage, replay, serve]);
  if (peer.some(({ stdout }) => JSON.parse(stdout).totals.outputTokens !== history.totals.output)) {
    throw new Error('ccusage did not count the whole history, so its time is no measure.');
  }
  const target = TARGETS[history.agent];
  const peerSeconds = Math.min(...peer.map((run) => run.seconds));
  return ['replay', 'serve'].map((name, index) => {
    const { seconds, megabytes, exact, rest } = summarise(ours[index] ?? [], history);
    const ratio = seconds / peerSeconds;
    return {
      what: `Cold fold of ${sizeOf(history)} of ${target.title}, \`${name}\``,
      target: `≤ ${target.ratio.toFixed(1)} × ccusage ${PEER_VERSION}, exact, ≤ 250 MB`,
      measured: `${ratio.toFixed(2)} × (${seconds.toFixed(2)} s to ${peerSeconds.toFixed(2)} s), ${rest}`,
      isMet: ratio <= target.ratio && exact && megabytes <= 250,
    };
  });
}

/** Both sizes come from our own generator, so that they differ in nothing else. */
export async function large(): Promise<Result[]> {
  const [small, big] = [historyOf(1), historyOf(10)];
  const [before = []] = await race(small, [serve]);
  const { seconds, megabytes, exact, rest } = summarise([await serve(big), await serve(big)], big);
  // On both sides, since the machine's speed drifts over the minutes that this takes.
  const [after = []] = await race(small, [serve]);
  const base = summarise([...before, ...after], small);
  const ids = ({ totals }: History): number => totals.calls + totals.tool_calls;
  const bytesPerId = ((megabytes - base.megabytes) * 1e6) / (ids(big) - ids(small));
  const ratio = seconds / base.seconds;
  return [
    {
      what: 'Cold fold of 10 GB, `serve`',
      target: `≤ 11 × 1 GB, exact, ≤ ${INDEX_BYTES_PER_ID} bytes for each more id`,
      measured: `${ratio.toFixed(1)} × (${seconds.toFixed(1)} s to ${base.seconds.toFixed(2)} s), ${rest}, ${whole(bytesPerId)} bytes an id`,
      isMet: ratio <= 11 && exact && bytesPerId <= INDEX_BYTES_PER_ID,
    },
  ];
}

export async function restart(history: History): Promise<Result[]> {
  const home = scratchHome();
  const [runs = []] = await race(history, [() => serve(history, home)]);
  const { seconds, exact, rest } = summarise(runs, history);
  const measured = `${seconds.toFixed(2)} s, ${rest}`;
  return [{ what: `Restart with ${sizeOf(history)}`, target: 'ready in < 1 s', measured, isMet: seconds < 1 && exact }];
}
