// What the conformance suite leaves out: Codex's tool names, parks and retries, and its exec output beside its rollouts.
import { cpSync, readdirSync, readFileSync } from 'node:fs';
import { join } from 'node:path';
import { describe, expect, test } from 'vitest';
import { scratchFolder } from '../support/files.ts';
import { RECORDINGS, scenariosOf } from '../support/recordings.ts';
import { replay } from '../support/replay.ts';
import { counters, rolloutsIn, tokensIn } from './codex-support.ts';

interface Request {
  seq: number;
  role: string;
  outcome: string;
  session_id: string;
  usage: { input: number; cached_input: number; cache_write_input: number; output: number };
  tool_calls?: { name: string; inner?: string[]; expect?: string }[];
}
interface Checkpoint {
  at: string;
  state: string;
  why: string;
}

const ROOT = join(RECORDINGS, 'codex');
const HOUR = 3_600_000;

const total = (amounts: number[]) => amounts.reduce((sum, each) => sum + each, 0);
const tokensOf = (requests: Request[]) => [
  total(requests.map(({ usage }) => usage.input - usage.cached_input - usage.cache_write_input)),
  total(requests.map(({ usage }) => usage.cached_input)),
  total(requests.map(({ usage }) => usage.cache_write_input)),
  total(requests.map(({ usage }) => usage.output)),
];
const latest = ({ sessions }: Awaited<ReturnType<typeof replay>>) =>
  sessions.toSorted((a, b) => (b.last_event ?? 0) - (a.last_event ?? 0))[0];

describe.each(scenariosOf('codex'))('the Codex recording %s', (name) => {
  const folder = join(ROOT, name);
  const home = join(folder, 'codex-home');
  const truth = JSON.parse(readFileSync(join(folder, 'truth.json'), 'utf8'));
  const requests: Request[] = truth.requests;
  const visibleIn = (...channels: string[]) =>
    requests.filter(({ seq }) => channels.some((channel) => truth.usage_visibility[channel]?.visible.includes(seq)));
  const tools = requests.flatMap((request) => (request.outcome === 'ok' && request.tool_calls) || []);
  const outputs = readdirSync(folder)
    .filter((file) => file.startsWith('exec-'))
    .map((file) => join(folder, file));

  test('gives each tool by name, and the parks', async () => {
    const r = await replay(home);
    for (const { name: tool } of tools) {
      expect(r.sum('agent_tool_calls_total', { tool }), tool).toBe(tools.filter((each) => each.name === tool).length);
    }
    const waits = tools.filter((tool) => /^(sleep|wait|wait_agent|write_stdin)$/.test(tool.inner?.join() ?? tool.name));
    expect(r.sum('parked_spans_total')).toBe(waits.length);
    expect(r.sum('parked_spans_woken_total')).toBe(waits.filter((tool) => !tool.expect).length);
    expect(r.sum('parked_spans_abandoned_total')).toBe(0);
  });

  test('gives the window, the model and broken streams', async () => {
    const r = await replay(home);
    expect(latest(r)).toMatchObject({
      context_window_tokens: truth.context.window,
      model: truth.context.model,
    });
    const retried = requests.slice(0, -1).filter(({ outcome }) => outcome === 'stream_cut' || outcome === 'hang');
    expect(r.sum('model_retries_total')).toBe(retried.length);
  });

  test.each(truth.checkpoints as Checkpoint[])(
    'read whole up to a time, is $state at $why',
    async ({ at, state, why }) => {
      // A rollout shows no approval dialog, and shows a hang or a kill only once the silence has lasted.
      const expected = /approval/.test(why) ? 'working' : state;
      const time = Date.parse(at) + (state === 'stalled' ? HOUR : 0);
      const session = latest(await replay(home, { at: time }));
      expect(session?.status ?? 'idle').toBe(expected);
      if (why.startsWith('parked')) expect(session?.park).toBeDefined();
    },
  );

  test('counts the same when its files are read newest first, or twice', async () => {
    const files = rolloutsIn(home);
    const copy = scratchFolder();
    cpSync(home, copy, { recursive: true, preserveTimestamps: true });
    const expected = counters(await replay(files));
    expect(counters(await replay(files.toReversed()))).toEqual(expected);
    expect(counters(await replay([home, copy]))).toEqual(expected);
  });

  if (outputs.length === 0) return;

  test('gives the commands that exec output shows', async () => {
    const commands = truth.tool_calls.main.by_name_with_exec_unwrapped.exec_command ?? 0;
    expect((await replay(outputs)).sum('agent_tool_calls_total', { tool: 'exec_command' })).toBe(commands);
  });

  // Together they would overstate it: a fork's total includes its parent's.
  if (name === 'fork') {
    test("gives the tokens of both threads in the fork's exec output", async () => {
      expect(tokensIn(await replay(outputs.slice(-1)))).toEqual(tokensOf(visibleIn('exec')));
    });
  }

  test('counts once when exec output is read beside the rollout', async () => {
    const alone = await replay(home);
    for (const paths of [[home, ...outputs], [...outputs, home], [folder]]) {
      const both = await replay(paths);
      expect(counters(both)).toEqual(counters(alone));
      // The whole folder also holds the hooks, which are signs of life.
      const life = paths[0] === folder ? { last_event: expect.any(Number) } : {};
      expect(both.sessions).toEqual(alone.sessions.map((session) => ({ ...session, ...life })));
    }
  });
});
