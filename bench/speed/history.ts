// Seeded histories with exact totals, kept in the temp folder between runs.
import { createHash } from 'node:crypto';
import { existsSync, mkdirSync, readFileSync, rmSync, utimesSync, writeFileSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { dirname, join } from 'node:path';
import { Random } from '../support/random.ts';
import { claudeSession } from './claude-history.ts';
import { codexSession } from './codex-history.ts';
import { ENCODING, Template, USAGE_KEYS, type Usage } from './template.ts';

export type Totals = Usage & { sessions: number; lines: number; bytes: number };

/** As ccusage and the agent's folder name it. */
export type AgentName = 'claude' | 'codex';

export interface History {
  agent: AgentName;
  /** Its `.claude` or `.codex` folder. */
  folder: string;
  totals: Totals;
}

export const DAY_MS = 86_400_000;
const PAUSE_MS = 60_000;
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
  const agent = existsSync(join(home, '.claude')) ? 'claude' : 'codex';
  return {
    agent,
    folder: join(home, `.${agent}`),
    totals: JSON.parse(readFileSync(join(home, 'totals.json'), 'utf8')),
  };
}

/** Writes one session that begins at `at`, and adds it to the totals. */
type AddSession = (home: string, at: number, random: Random, totals: Totals) => void;

function generate(home: string, isWhole: (totals: Totals) => boolean, add: AddSession): void {
  const random = new Random(1);
  const today = Date.now() - (Date.now() % DAY_MS);
  const totals = Object.fromEntries(['sessions', 'lines', 'bytes', ...USAGE_KEYS].map((key) => [key, 0])) as Totals;
  rmSync(home, { recursive: true, force: true });
  for (; !isWhole(totals); totals.sessions++) {
    add(home, today - random.between(2 * DAY_MS, 29 * DAY_MS), random, totals);
  }
  // Written last, so that it marks a whole history.
  writeFileSync(join(home, 'totals.json'), JSON.stringify(totals));
}

function cached(name: string, isWhole: (totals: Totals) => boolean, add: AddSession): History {
  // A change to a generator makes a new history.
  const sources = ['history.ts', 'claude-history.ts', 'codex-history.ts', 'template.ts', 'text.ts'].map((file) =>
    readFileSync(new URL(file, import.meta.url)),
  );
  const version = createHash('sha256').update(Buffer.concat(sources)).digest('hex').slice(0, 8);
  const home = join(tmpdir(), 'agent-state-metrics-bench', `${name}-${version}`);
  if (!existsSync(join(home, 'totals.json'))) {
    console.error(`Writing ${home}`);
    generate(home, isWhole, add);
  }
  return readHistory(home);
}

const addRealistic =
  (agent: AgentName): AddSession =>
  (home, at, random, totals) => {
    const session = agent === 'claude' ? claudeSession : codexSession;
    for (const { path, lines, time } of session(at, random, totals)) {
      const [file, body] = [join(home, `.${agent}`, path), Buffer.from(`${lines.join('\n')}\n`)];
      mkdirSync(dirname(file), { recursive: true });
      writeFileSync(file, body);
      utimesSync(file, new Date(time), new Date(time));
      totals.lines += lines.length;
      totals.bytes += body.length;
    }
  };

const addOpening: AddSession = (home, at, random, totals) => {
  totals.bytes += writeSession(join(home, '.claude'), OPENING, 1, at, random).bytes;
  totals.lines += OPENING.lines;
  for (const key of USAGE_KEYS) totals[key] += OPENING.usage[key];
};

export function historyOf(gigabytes: number, agent: AgentName = 'claude'): History {
  return cached(`${agent}-${gigabytes}gb`, ({ bytes }) => bytes >= gigabytes * 1e9, addRealistic(agent));
}

export function manyOldFiles(count: number): History {
  return cached(`${count}-files`, ({ sessions }) => sessions >= count, addOpening);
}
