// Seeded Claude Code histories with exact totals, kept in the temp folder between runs.
import { createHash } from 'node:crypto';
import { existsSync, mkdirSync, readFileSync, rmSync, utimesSync, writeFileSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { Random } from '../support/random.ts';
import { ENCODING, Template, USAGE_KEYS, type Usage } from './template.ts';

export type Totals = Usage & { sessions: number; lines: number; bytes: number };

export interface History {
  /** Its `.claude` folder. */
  folder: string;
  totals: Totals;
}

export const DAY_MS = 86_400_000;
const PAUSE_MS = 60_000;
const LONG_TURN = new Template('long-turn');
const PARALLEL_TOOLS = new Template('parallel-tools');
/** A prompt and one call, whose tool is still running. */
export const OPENING = new Template('long-turn', 9);

/** Writes one session's transcript, dated as its last row. */
export function writeSession(folder: string, template: Template, turns: number, at: number, random: Random) {
  const session = random.uuid();
  const project = `project${random.between(0, 11)}`;
  const step = template.spanMs + PAUSE_MS;
  const copies = Array.from({ length: turns }, (_, i) =>
    template.render({ session, project, at: at + i * step, random }),
  );
  const body = copies.join('');
  const directory = join(folder, 'projects', `-home-dev-${project}`);
  const path = join(directory, `${session}.jsonl`);
  mkdirSync(directory, { recursive: true });
  writeFileSync(path, body, ENCODING);
  const end = new Date(at + turns * step - PAUSE_MS);
  utimesSync(path, end, end);
  return { session, project, path, bytes: body.length };
}

export function readHistory(home: string): History {
  return { folder: join(home, '.claude'), totals: JSON.parse(readFileSync(join(home, 'totals.json'), 'utf8')) };
}

type Plan = (totals: Totals, random: Random) => [template: Template, turns: number] | undefined;

function generate(home: string, plan: Plan): void {
  const random = new Random(1);
  const today = Date.now() - (Date.now() % DAY_MS);
  const totals = Object.fromEntries(['sessions', 'lines', 'bytes', ...USAGE_KEYS].map((key) => [key, 0])) as Totals;
  rmSync(home, { recursive: true, force: true });
  for (let next = plan(totals, random); next; next = plan(totals, random)) {
    const [template, turns] = next;
    const at = today - random.between(2 * DAY_MS, 29 * DAY_MS);
    totals.bytes += writeSession(join(home, '.claude'), template, turns, at, random).bytes;
    totals.sessions += 1;
    totals.lines += turns * template.lines;
    for (const key of USAGE_KEYS) totals[key] += turns * template.usage[key];
  }
  // Written last, so that it marks a whole history.
  writeFileSync(join(home, 'totals.json'), JSON.stringify(totals));
}

function cached(name: string, plan: Plan): History {
  // A sample stands for the generator and its fixtures, so that a change to either makes a new history.
  const copy = { session: '', project: '', at: 0, random: new Random(1) };
  const sample = LONG_TURN.render(copy) + PARALLEL_TOOLS.render(copy) + readFileSync(new URL(import.meta.url));
  const version = createHash('sha256').update(sample).digest('hex').slice(0, 8);
  const home = join(tmpdir(), 'agent-state-metrics-bench', `${name}-${version}`);
  if (!existsSync(join(home, 'totals.json'))) {
    console.error(`Writing ${home}`);
    generate(home, plan);
  }
  return readHistory(home);
}

/** Sessions of about 1 MB on average, a few of them far longer. */
export function historyOf(gigabytes: number): History {
  return cached(`${gigabytes}gb`, ({ bytes, sessions }, random) => {
    const turns = Math.ceil(Math.min(200, random.logNormal(4, 1.1)));
    return bytes < gigabytes * 1e9 ? [sessions % 3 === 2 ? PARALLEL_TOOLS : LONG_TURN, turns] : undefined;
  });
}

export function manyOldFiles(count: number): History {
  return cached(`${count}-files`, ({ sessions }) => (sessions < count ? [OPENING, 1] : undefined));
}
