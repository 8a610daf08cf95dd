// Real agents' output as cases. Each takes its ground truth from how the recorder said that it ended.
import { existsSync, readdirSync, readFileSync, statSync } from 'node:fs';
import { join } from 'node:path';
import { agentNamed } from '../../src/agents/index.ts';
import type { Agent } from '../../src/agents/kit/agent.ts';
import { fixture } from '../../test/support/recordings.ts';
import { filesBelow, hookWrites, recordedWrites, stampedWrites } from './recorded-writes.ts';
import { AFTERMATH, emptyTruth, SECOND, type Timeline, type Write } from './timeline.ts';

interface Ending {
  state: string;
  at?: string;
  process_alive?: boolean;
  situation?: string;
  note?: string;
  why?: string;
}

interface TruthFile {
  final?: Ending;
  end?: Ending;
  derived?: { errors_not_retryable: number; has_complete_event: boolean; last_event_type: string };
}

export interface Recorded {
  timelines: Timeline[];
  skipped: string[];
}

/** These agents' files show a pending approval as a running tool. */
const NEED_HOOKS = new Set(['codex/approval-waiting', 'gemini/approval-waiting']);
/** For a stream with no times at all. */
const UNDATED_AT = Date.parse('2026-03-02T09:00:00Z');

/** The fixtures have no truth.json. These are the final states of the recordings that they were cut from. */
const FIXTURE_STATES: Record<string, string> = {
  'claude-code/api-error.jsonl': 'stalled',
  'claude-code/ask-user-question.jsonl': 'needs_input',
  'claude-code/background-bash-monitor.jsonl': 'idle',
  'claude-code/compact-manual': 'idle',
  'claude-code/cron.jsonl': 'working',
  'claude-code/long-turn.jsonl': 'idle',
  'claude-code/parallel-tools.jsonl': 'idle',
  'claude-code/retry-then-success.jsonl': 'idle',
  'claude-code/schedule-wakeup.jsonl': 'working',
  'claude-code/subagent': 'idle',
  'codex/auto-review': 'idle',
  'codex/compaction-auto': 'idle',
  'codex/long-command': 'idle',
};

/** Stella's truth gives no state, only how the stream ends. One that just stops was cut short while at work. */
function endingOf({ final, end, derived }: TruthFile): Ending | undefined {
  if (!derived) return final ?? end;
  if (derived.errors_not_retryable > 0 || derived.last_event_type === 'error') return { state: 'stalled' };
  return { state: derived.has_complete_event ? 'idle' : 'working' };
}

function startOfLongestSilence(writes: Write[], endAt: number): number {
  const silences = writes.map(({ at }, index) => ({ at, length: (writes[index + 1]?.at ?? endAt) - at }));
  return silences.reduce((longest, each) => (each.length > longest.length ? each : longest)).at;
}

const inOrder = (writes: Write[]): Write[] => writes.toSorted((a, b) => a.at - b.at);

function timelineOf(name: string, format: string, unsorted: Write[], ending: Ending): Timeline {
  const writes = inOrder(unsorted);
  const lastAt = writes.at(-1)?.at ?? UNDATED_AT;
  const stoppedAt = ending.at === undefined ? lastAt : Date.parse(ending.at);
  const truth = emptyTruth();
  if (ending.process_alive === false) truth.goneAt = stoppedAt;
  if (ending.state === 'idle') truth.rests.push([lastAt, Number.POSITIVE_INFINITY]);
  if (ending.state === 'stalled') {
    truth.stuckAt = ending.situation === 'hung' ? startOfLongestSilence(writes, stoppedAt) : (truth.goneAt ?? lastAt);
  }
  // Claude Code parks once its turn has ended.
  if (ending.situation === 'parked') truth.rests.push([lastAt, Number.POSITIVE_INFINITY]);
  // An agent that was left at work is known to be healthy only for the wait that it declared.
  const declared = Number(/(\d+) s\b/.exec(ending.note ?? ending.why ?? '')?.[1] ?? 0) * SECOND;
  const endAt = ending.state === 'working' ? Math.max(stoppedAt, lastAt + declared) : stoppedAt + AFTERMATH;
  return { kind: `Recorded: ${format}`, name, format, writes, endAt, truth };
}

const foldersIn = (folder: string): string[] =>
  readdirSync(folder)
    .filter((name) => statSync(join(folder, name)).isDirectory())
    .sort();

/** Gives the recording as read with no set-up, then with its hooks too. A string says why it cannot be used. */
function casesOf(root: string, name: string, agent: Agent): Timeline[] | string {
  const folder = join(root, name);
  const truthFile = join(folder, 'truth.json');
  const ending = existsSync(truthFile) ? endingOf(JSON.parse(readFileSync(truthFile, 'utf8'))) : undefined;
  if (!ending) return 'no ground truth';
  const endAt = ending.at === undefined ? UNDATED_AT : Date.parse(ending.at);
  const writes = recordedWrites(folder, agent, endAt);
  if (writes.length === 0) return 'no file or stream to replay';

  const plain = timelineOf(name, agent.name, writes, ending);
  const hooks = hookWrites(folder, agent, endAt);
  const hooked = {
    ...plain,
    kind: `${plain.kind}, with hooks`,
    name: `${name}, with hooks`,
    writes: inOrder([...writes, ...hooks]),
  };
  const limit = { ...plain, kind: `Recorded ${name}, without hooks`, isKnownLimit: true };
  return [NEED_HOOKS.has(name) ? limit : plain, ...(hooks.length > 0 ? [hooked] : [])];
}

export function recordings(root: string): Recorded {
  const result: Recorded = { timelines: [], skipped: [] };
  for (const format of foldersIn(root)) {
    const agent = agentNamed(format);
    if (!agent) {
      result.skipped.push(`${format} (not a format that the collector reads)`);
      continue;
    }
    for (const scenario of foldersIn(join(root, format))) {
      const name = `${format}/${scenario}`;
      const cases = casesOf(root, name, agent);
      if (typeof cases === 'string') result.skipped.push(`${name} (${cases})`);
      else result.timelines.push(...cases);
    }
  }
  return result;
}

export function fixtures(): Recorded {
  const timelines = Object.entries(FIXTURE_STATES).map(([name, state]) => {
    const path = fixture(name);
    const files = statSync(path).isDirectory() ? filesBelow(path).map((file) => join(path, file)) : [path];
    const writes = files.flatMap((file) => stampedWrites(file, UNDATED_AT));
    return timelineOf(name, name.slice(0, name.indexOf('/')), writes, { state });
  });
  return { timelines, skipped: [] };
}
