// The scenarios in test/fixtures/recordings as cases. Each takes its ground truth from how its truth.json says it ended.
import { existsSync, readdirSync, readFileSync, statSync } from 'node:fs';
import { join } from 'node:path';
import { AGENTS } from '../../src/agents/index.ts';
import type { Agent } from '../../src/agents/kit/agent.ts';
import { hookWrites, recordedWrites } from './recorded-writes.ts';
import { AFTERMATH, emptyTruth, SECOND, type Timeline, type Write } from './timeline.ts';

interface Ending {
  state: string;
  at: string;
  stuck_at?: string;
  process_alive?: boolean;
  situation?: string;
  note?: string;
  why?: string;
}

interface TruthFile {
  /** Set where the scenario was written from the agent's format, and no agent ran. */
  written?: string;
  final?: Ending;
  end?: Ending;
  checkpoints?: { lines?: Record<string, number> }[];
  files_left_out?: string[];
}

export interface Recorded {
  timelines: Timeline[];
  /** Scenarios with no log or stream to replay. */
  skipped: string[];
}

/** How many cases the repository holds. With fewer, a fixture has been lost and the figures would mislead. */
const LEAST_CASES = 254;

function startOfLongestSilence(writes: Write[], endAt: number): number {
  const silences = writes.map(({ at }, index) => ({ at, length: (writes[index + 1]?.at ?? endAt) - at }));
  return silences.reduce((longest, each) => (each.length > longest.length ? each : longest)).at;
}

const inOrder = (writes: Write[]): Write[] => writes.toSorted((a, b) => a.at - b.at);

function stuckSince(ending: Ending, writes: Write[], lastAt: number): number {
  if (ending.stuck_at !== undefined) return Date.parse(ending.stuck_at);
  if (ending.situation === 'hung') return startOfLongestSilence(writes, Date.parse(ending.at));
  return ending.process_alive === false ? Date.parse(ending.at) : lastAt;
}

function timelineOf(name: string, format: string, unsorted: Write[], ending: Ending): Omit<Timeline, 'kind'> {
  const writes = inOrder(unsorted);
  const stoppedAt = Date.parse(ending.at);
  const lastAt = writes.at(-1)?.at ?? stoppedAt;
  const truth = emptyTruth();
  if (ending.process_alive === false) truth.goneAt = stoppedAt;
  if (ending.state === 'idle' || ending.state === 'ready') truth.rests.push([lastAt, Number.POSITIVE_INFINITY]);
  if (ending.state === 'stalled') truth.stuckAt = stuckSince(ending, writes, lastAt);
  if (ending.state === 'needs_input') truth.blocked = [Math.min(lastAt, stoppedAt), Number.POSITIVE_INFINITY];
  // Claude Code parks once its turn has ended.
  if (ending.situation === 'parked') truth.rests.push([lastAt, Number.POSITIVE_INFINITY]);
  // An agent that was left at work is known to be healthy only for the wait that it declared.
  const declared = Number(/(\d+) s\b/.exec(ending.note ?? ending.why ?? '')?.[1] ?? 0) * SECOND;
  const endAt = ending.state === 'working' ? Math.max(stoppedAt, lastAt + declared) : stoppedAt + AFTERMATH;
  return { name, format, writes, endAt, truth };
}

const foldersIn = (folder: string): string[] =>
  readdirSync(folder)
    .filter((name) => statSync(join(folder, name)).isDirectory())
    .sort();

/** A scenario that has lost one of its logs could still be replayed, and would pass for a quiet one. */
function requireLogs(folder: string, { checkpoints = [], files_left_out = [] }: TruthFile): void {
  const logs = Object.keys(checkpoints.at(-1)?.lines ?? {}).filter((file) => !files_left_out.includes(file));
  const lost = logs.find((file) => !['', '.gz', '.zst'].some((suffix) => existsSync(join(folder, file + suffix))));
  if (lost) throw new Error(`Missing fixture: ${join(folder, lost)}`);
}

/** Gives the scenario as read with no set-up, then with its hooks too. None if it has no file or stream to replay. */
function casesOf(root: string, name: string, agent: Agent): Timeline[] {
  const folder = join(root, name);
  const truthFile: TruthFile = JSON.parse(readFileSync(join(folder, 'truth.json'), 'utf8'));
  const ending = truthFile.final ?? truthFile.end;
  if (!ending) throw new Error(`${name}: truth.json does not say how it ends`);
  requireLogs(folder, truthFile);
  const endAt = Date.parse(ending.at);
  const writes = recordedWrites(folder, agent, endAt);
  if (writes.length === 0) return [];

  const isWritten = truthFile.written !== undefined;
  const kind = `${isWritten ? 'Written' : 'Recorded'}: ${agent.name}`;
  const plain = { ...timelineOf(name, agent.name, writes, ending), kind, isWritten };
  const hooks = hookWrites(folder, agent, endAt);
  const hooked = {
    ...plain,
    kind: `${plain.kind}, with hooks`,
    name: `${name}, with hooks`,
    writes: inOrder([...writes, ...hooks]),
  };
  return [plain, ...(hooks.length > 0 ? [hooked] : [])];
}

/** Throws if a fixture is missing. */
export function recordings(root: string): Recorded {
  const result: Recorded = { timelines: [], skipped: [] };
  for (const agent of AGENTS.toSorted((a, b) => a.name.localeCompare(b.name))) {
    for (const scenario of foldersIn(join(root, agent.name))) {
      const name = `${agent.name}/${scenario}`;
      const cases = casesOf(root, name, agent);
      if (cases.length === 0) result.skipped.push(name);
      result.timelines.push(...cases);
    }
  }
  if (result.timelines.length < LEAST_CASES) {
    throw new Error(`Missing fixture: ${root} gives ${result.timelines.length} cases, not ${LEAST_CASES}`);
  }
  return result;
}
