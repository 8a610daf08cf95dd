import { cpSync, existsSync, readdirSync, readFileSync, statSync } from 'node:fs';
import { join } from 'node:path';
import { describe, expect, test } from 'vitest';
import { append, scratchFolder } from '../support/files.ts';
import { hasRecordings, RECORDINGS } from '../support/recordings.ts';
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
  lines: Record<string, number>;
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

describe.each(hasRecordings ? readdirSync(ROOT) : [])('the Codex recording %s', (name) => {
  const folder = join(ROOT, name);
  const home = join(folder, 'codex-home');
  const truth = JSON.parse(readFileSync(join(folder, 'truth.json'), 'utf8'));
  const requests: Request[] = truth.requests;
  const visibleIn = (...channels: string[]) =>
    requests.filter(({ seq }) => channels.some((channel) => truth.usage_visibility[channel]?.visible.includes(seq)));
  const visible = visibleIn('rollout.token_usage_record', 'rollout.token_count');
  const tools = requests.flatMap((request) => (request.outcome === 'ok' && request.tool_calls) || []);
  const firstLines = (path: string, count?: number) =>
    readFileSync(join(folder, path), 'utf8').split('\n').slice(0, count);
  const outputs = readdirSync(folder)
    .filter((file) => file.startsWith('exec-'))
    .map((file) => join(folder, file));

  test('gives the calls and tokens of each role', async () => {
    const r = await replay(home);
    for (const role of ['main', 'subagent', 'auxiliary']) {
      const own = visible.filter((request) => request.role === role);
      expect(r.sum('model_calls_total', { role }), role).toBe(own.length);
      expect(tokensIn(r, { role }), role).toEqual(tokensOf(own));
    }
    expect(r.sum('model_calls_total', { model: 'unknown' })).toBe(0);
  });

  test('gives the tool calls, their failures and the parks', async () => {
    const r = await replay(home);
    expect(r.sum('agent_tool_calls_total')).toBe(truth.tool_calls.main.count + truth.tool_calls.subagent.count);
    for (const { name: tool } of tools) {
      expect(r.sum('agent_tool_calls_total', { tool }), tool).toBe(tools.filter((each) => each.name === tool).length);
    }
    const failures = tools.filter((tool) => tool.expect === 'exit_1' || tool.expect === 'refused');
    expect(r.sum('agent_tool_failures_total')).toBe(failures.length);
    const waits = tools.filter((tool) => /^(sleep|wait|wait_agent|write_stdin)$/.test(tool.inner?.join() ?? tool.name));
    expect(r.sum('parked_spans_total')).toBe(waits.length);
    expect(r.sum('parked_spans_woken_total')).toBe(waits.filter((tool) => !tool.expect).length);
    expect(r.sum('parked_spans_abandoned_total')).toBe(0);
  });

  test('gives the context, compactions and broken streams, and understands every row', async () => {
    const r = await replay(home);
    expect(latest(r)).toMatchObject({
      context_tokens: truth.context.last_main_prompt_tokens,
      context_window_tokens: truth.context.window,
      model: truth.context.model,
    });
    expect(r.sum('agent_compactions_total')).toBe(truth.compactions);
    const retried = requests.slice(0, -1).filter(({ outcome }) => outcome === 'stream_cut' || outcome === 'hang');
    expect(r.sum('model_retries_total')).toBe(retried.length);
    expect(r.stats).toMatchObject({ badLines: 0, unknownRecords: 0 });
  });

  test.each(truth.checkpoints as Checkpoint[])('is $state at $why', async ({ at, state, why, lines }) => {
    const cut = scratchFolder();
    const rollouts = Object.entries(lines).filter(
      ([path]) => /rollout-.*\.jsonl$/.test(path) && existsSync(join(folder, path)),
    );
    for (const [path, count] of rollouts) append(join(cut, path), firstLines(path, count));
    // A rollout shows no approval dialog, and shows a hang or a kill only once the silence has lasted.
    const expected = /approval/.test(why) ? 'working' : state;
    const time = Date.parse(at) + (state === 'stalled' ? HOUR : 0);
    for (const path of rollouts.length > 0 ? [home, cut] : [home]) {
      const session = latest(await replay(path, { at: time }));
      expect(session?.status ?? 'idle').toBe(expected);
      if (why.startsWith('parked')) expect(session?.park).toBeDefined();
    }
  });

  test('counts the same when its files are read newest first, or twice', async () => {
    const files = rolloutsIn(home);
    const copy = scratchFolder();
    cpSync(home, copy, { recursive: true });
    const expected = counters(await replay(files));
    expect(counters(await replay(files.toReversed()))).toEqual(expected);
    expect(counters(await replay([home, copy]))).toEqual(expected);
  });

  if (outputs.length === 0) return;

  test('gives the commands and the status that exec output shows', async () => {
    const commands = truth.tool_calls.main.by_name_with_exec_unwrapped.exec_command ?? 0;
    expect((await replay(outputs)).sum('agent_tool_calls_total', { tool: 'exec_command' })).toBe(commands);
    for (const { state, why, lines } of truth.checkpoints as Checkpoint[]) {
      const [path = '', count] = Object.entries(lines).findLast(([path]) => path.startsWith('exec-')) ?? [];
      const cut = append(join(scratchFolder(), path), firstLines(path, count));
      const r = await replay(cut, { at: statSync(cut).mtimeMs + (state === 'stalled' ? HOUR : 0) });
      expect(latest(r)?.status, why).toBe(state);
    }
  });

  test('gives the tokens that exec output shows', async () => {
    // A fork's total includes its parent's, and nothing in the output says so.
    const isForked = truth.processes.some(({ argv }: { argv: string[] }) => argv.includes('fork'));
    const r = await replay(isForked ? outputs.slice(-1) : outputs);
    expect(tokensIn(r)).toEqual(tokensOf(visibleIn('exec')));
    expect(r.stats).toMatchObject({ badLines: 0, unknownRecords: 0 });
  });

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

test.runIf(hasRecordings)("other people's exec output is understood", async () => {
  const folder = join(RECORDINGS, 'third-party/untether');
  const r = await replay(join(folder, 'codex_exec_json_all_formats.jsonl'));
  expect(tokensIn(r)).toEqual([1584, 256, 0, 732]);
  expect([r.sum('agent_tool_calls_total'), r.sum('agent_tool_failures_total')]).toEqual([7, 3]);
  expect(r.sessions).toMatchObject([{ status: 'stalled', stall_reason: 'failed' }]);
  const phased = await replay(join(folder, 'codex_exec_json_phase_and_unknown.jsonl'));
  expect(tokensIn(phased)).toEqual([10, 0, 0, 5]);
  expect(phased.sessions).toMatchObject([{ status: 'idle' }]);
});
