// What the conformance suite leaves out: Claude Code's parks and windows, and its stream beside its files.
import { readdirSync, readFileSync } from 'node:fs';
import { join } from 'node:path';
import { describe, expect, test } from 'vitest';
import { append, scratchFolder } from '../support/files.ts';
import { RECORDINGS, scenariosOf } from '../support/recordings.ts';
import { replay, replayLines } from '../support/replay.ts';
import { tokensIn } from './codex-support.ts';

const ROOT = join(RECORDINGS, 'claude-code');
const MINUTE = 60_000;
/** From each recording's script, as [kind, begun, woken]: truth.json has no park tallies. */
const PARKS = {
  'background-bash-monitor': ['background', 2, 2],
  cron: ['cron', 2, 1],
  'prompt-during-tool': ['background', 1, 1],
  'schedule-wakeup': ['wakeup', 2, 1],
  'schedule-wakeup-print': ['wakeup', 1, 1],
  'subagent-background': ['background', 1, 1],
};

const linesOf = (path) => readFileSync(path, 'utf8').split('\n').filter(Boolean);
const sessionOf = (result, id) => result.sessions.find((session) => session.id === id);

function countersOf(samples) {
  const isCounter = ({ name }) => name.endsWith('_total') && !name.startsWith('agent_exporter_');
  const entries = samples.filter(isCounter).map((s) => [s.name + JSON.stringify(s.labels), s.value.toFixed(8)]);
  return Object.fromEntries(entries);
}

function expectParks(result, name) {
  const [kind, begun, woken] = PARKS[name] ?? ['none', 0, 0];
  expect(result.sum('parked_spans_total')).toBe(begun);
  expect(result.sum('parked_spans_total', { kind })).toBe(begun);
  expect(result.sum('parked_spans_woken_total', { kind })).toBe(woken);
  expect(result.sum('parked_spans_abandoned_total')).toBe(0);
}

/** The agent's home and its streams as they stood at a checkpoint. */
function rebuild(folder, checkpoint) {
  const scratch = scratchFolder();
  const files = Object.entries(checkpoint.files).filter(([path]) => /^claude-home\/(projects|sessions)\//.test(path));
  for (const [path, { content, lines }] of files) {
    append(join(scratch, path), content ?? linesOf(join(folder, path)).slice(0, lines));
  }
  const streams = Object.entries(checkpoint.channel_lines)
    .filter(([path]) => /^stream-\d+\.jsonl$/.test(path))
    .map(([path, lines]) => append(join(scratch, path), linesOf(join(folder, path)).slice(0, lines)));
  return { home: join(scratch, 'claude-home'), streams };
}

describe.each(scenariosOf('claude-code'))('the recording %s', (name) => {
  const folder = join(ROOT, name);
  const home = join(folder, 'claude-home');
  const truth = JSON.parse(readFileSync(join(folder, 'truth.json'), 'utf8'));
  const streams = readdirSync(folder)
    .filter((file) => /^stream-\d+\.jsonl$/.test(file))
    .map((file) => join(folder, file));
  const logs = readdirSync(join(home, 'projects'), { recursive: true, encoding: 'utf8' })
    .filter((file) => /\.jsonl(\.record)?$/.test(file))
    .map((file) => join(home, 'projects', file));

  test('its files give the parks', async () => {
    expectParks(await replay(home), name);
  });

  if (streams.length === 0) return;

  // Only a probe of the process can tell that it was killed, and a replay has none.
  const checkpoints = truth.checkpoints.filter((checkpoint) => checkpoint.situation !== 'killed');
  test.each(checkpoints)('its stream and its files give $state at checkpoint %#, $situation', async (checkpoint) => {
    const then = rebuild(folder, checkpoint);
    const at = Date.parse(checkpoint.at) + (checkpoint.situation === 'hung' ? 11 * MINUTE : 0);
    for (const paths of [
      [...then.streams, then.home],
      [then.home, ...then.streams],
    ]) {
      const session = sessionOf(await replay(paths, { at }), checkpoint.session_id);
      expect(session?.status, paths.join(' ')).toBe(checkpoint.state);
      if (checkpoint.situation === 'parked') expect(session.park).toBeDefined();
    }
  });

  test('its stream alone gives the parks, the context and the window', async () => {
    const result = await replay(streams);
    expectParks(result, name);
    const last = await replay(streams.at(-1));
    expect(last.value('agent_session_context_tokens')).toBe(truth.last_main_prompt_tokens);
    expect(last.value('agent_session_context_window_tokens')).toBeGreaterThanOrEqual(200_000);
  });

  test('its stream and its files count what the files do, in any order', async () => {
    const alone = await replay(home);
    const contextsOf = (result) => Object.fromEntries(result.sessions.map((s) => [s.id, s.context_tokens]));
    const output = (result) => result.sum('model_tokens_total', { type: 'output' });
    const hasFork = name.endsWith('-fork');
    const hasPlaceholder = name === 'older-subagent';
    const missingCost = hasPlaceholder ? 0.0026 : 0;
    const lastTime = (path) => Math.max(...linesOf(path).map((line) => Date.parse(JSON.parse(line).timestamp) || 0));
    const oldestFirst = logs.toSorted((a, b) => lastTime(a) - lastTime(b));
    for (const files of [oldestFirst, oldestFirst.toReversed()]) {
      for (const paths of [streams.concat(files), files.concat(streams)]) {
        const both = await replay(paths);
        const isStreamFirst = paths[0] === streams[0];
        const isCompared = ({ name, labels }) => {
          // The transcript leaves out some of this subagent's output, which the stream's own figure includes.
          if (hasPlaceholder && name.includes('cost') && (labels.model ?? 'haiku').includes('haiku')) return false;
          // A stream's turns have ids of their own, so a fork that is read before its parent counts its copies of them.
          return !(hasFork && isStreamFirst && files !== oldestFirst && name === 'agent_turns_total');
        };
        expect(output(both)).toBe(output(alone));
        expect(both.sum('model_cost_usd_total')).toBeCloseTo(alone.sum('model_cost_usd_total') + missingCost, 8);
        expect(countersOf(both.samples.filter(isCompared))).toEqual(countersOf(alone.samples.filter(isCompared)));
        expect(contextsOf(both)).toEqual(contextsOf(alone));
      }
    }
  });
});

test('a stream of two runs, with no times, gives two sessions', async () => {
  const of = (session_id, records) => records.map((record) => ({ session_id, ...record }));
  const init = { type: 'system', subtype: 'init', cwd: '/srv/shop', model: 'claude-sonnet-4-5' };
  const said = (id, content, input_tokens, output_tokens) => ({
    type: 'assistant',
    message: { id, model: init.model, content, usage: { input_tokens, output_tokens } },
  });
  const calls = ['c1', 'c2'];
  const result = await replayLines([
    ...of('first', [
      init,
      said(
        'm1',
        calls.map((id) => ({ type: 'tool_use', id, name: 'Read', input: {} })),
        200,
        30,
      ),
      ...calls.map((id) => ({ type: 'user', message: { content: [{ type: 'tool_result', tool_use_id: id }] } })),
      said('m2', [{ type: 'text', text: 'Done.' }], 300, 20),
      { type: 'result', subtype: 'success', is_error: false, usage: { input_tokens: 500, output_tokens: 50 } },
    ]),
    ...of('second', [
      init,
      {
        type: 'result',
        subtype: 'error_during_execution',
        is_error: true,
        usage: { input_tokens: 7, output_tokens: 3 },
      },
    ]),
    { type: 'rate_limit_event', rate_limit_info: {} },
  ]);
  expect(result.stats).toMatchObject({ badLines: 0, unknownRecords: 0 });
  expect(tokensIn(result, { role: 'main' })).toEqual([507, 0, 0, 53]);
  expect([result.sum('model_calls_total'), result.sum('agent_tool_calls_total')]).toEqual([2, 2]);
  expect(result.sessions.map(({ id, status }) => `${id} ${status}`).sort()).toEqual(['first idle', 'second stalled']);
});
