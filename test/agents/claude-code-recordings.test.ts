// Every Claude Code recording against the log of the mock model that answered it.
import { existsSync, readdirSync, readFileSync } from 'node:fs';
import { join } from 'node:path';
import { describe, expect, test } from 'vitest';
import { append, scratchFolder } from '../support/files.ts';
import { hasRecordings, RECORDINGS } from '../support/recordings.ts';
import { replay } from '../support/replay.ts';

const ROOT = join(RECORDINGS, 'claude-code');
const MINUTE = 60_000;
const TOKEN_FIELDS = {
  input: 'input_tokens',
  cache_read: 'cache_read_input_tokens',
  cache_write: 'cache_creation_input_tokens',
  output: 'output_tokens',
};
/** From each recording's script, as [kind, begun, woken]: truth.json has no park tallies. */
const PARKS = {
  'background-bash-monitor': ['background', 2, 2],
  cron: ['cron', 2, 1],
  'prompt-during-tool': ['background', 1, 1],
  'schedule-wakeup': ['wakeup', 2, 1],
  'schedule-wakeup-print': ['wakeup', 1, 1],
  'subagent-background': ['background', 1, 1],
};
/** Output of an attempt that broke off. Only a stream's result has it, in a total that cannot be taken apart. */
const BROKEN_OUTPUT = { 'retry-then-success': 8 };

const linesOf = (path) => readFileSync(path, 'utf8').split('\n').filter(Boolean);
const total = (numbers) => numbers.reduce((sum, number) => sum + number, 0);
const sessionOf = (result, id) => result.sessions.find((session) => session.id === id);

function usageOf(result, role) {
  const tokens = Object.keys(TOKEN_FIELDS).map((type) => [type, result.sum('model_tokens_total', { role, type })]);
  return { calls: result.sum('model_calls_total', { role }), ...Object.fromEntries(tokens) };
}

function usageIn(calls) {
  const tokens = Object.entries(TOKEN_FIELDS).map(([type, field]) => [type, total(calls.map((c) => c.usage[field]))]);
  return { calls: calls.length, ...Object.fromEntries(tokens) };
}

/** A call as far as one channel shows it, which for some is only a placeholder for the output. */
function asShown(call, channel, transcriptRows = []) {
  const outputs = call.visible_on[channel]?.output_tokens;
  if (!outputs) return [];
  // The mock logs no usage for a response that was cut short.
  const usage = call.usage ?? transcriptRows.find((row) => row.message?.id === call.message_id).message.usage;
  return [{ ...call, usage: { ...usage, output_tokens: Math.max(...outputs) } }];
}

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

describe.each(hasRecordings ? readdirSync(ROOT) : [])('the recording %s', (name) => {
  const folder = join(ROOT, name);
  const home = join(folder, 'claude-home');
  const truth = JSON.parse(readFileSync(join(folder, 'truth.json'), 'utf8'));
  const streams = readdirSync(folder)
    .filter((file) => /^stream-\d+\.jsonl$/.test(file))
    .map((file) => join(folder, file));
  const logs = readdirSync(join(home, 'projects'), { recursive: true, encoding: 'utf8' })
    .filter((file) => /\.jsonl(\.record)?$/.test(file))
    .map((file) => join(home, 'projects', file));
  /** A response that waits on a person is withheld from the files, and its tool call with it. */
  const withheld = truth.calls.filter((call) => call.kind === 'main' && call.usage && !call.visible_on.transcript);
  const toolCalls = truth.tool_calls.total - withheld.length;

  test('its files give the calls, tokens, tools, context, compactions and parks that they show', async () => {
    const result = await replay(home);
    expect(result.stats).toMatchObject({ badLines: 0, unknownRecords: 0 });
    const rows = logs.flatMap(linesOf).map((line) => JSON.parse(line));
    const shown = truth.calls.flatMap((call) =>
      call.visible_on.model_calls_record ? [call] : asShown(call, 'transcript', rows),
    );
    for (const role of ['main', 'subagent', 'auxiliary']) {
      expect(usageOf(result, role), role).toEqual(usageIn(shown.filter((call) => call.kind === role)));
    }
    for (const { model } of shown) {
      expect(result.sum('model_calls_total', { model }), model).toBe(shown.filter((c) => c.model === model).length);
    }
    expect(result.sum('agent_tool_calls_total')).toBe(toolCalls);
    expect(result.sum('agent_tool_failures_total')).toBe(truth.tool_calls.with_error_result);
    expect(result.sum('agent_compactions_total')).toBe(truth.compactions);
    expectParks(result, name);

    const last = shown.findLast((call) => call.kind === 'main');
    const isTruthShown = withheld.length === 0 && (last === undefined || last.outcome === 'ok');
    const prompt = ({ usage }) =>
      usage.input_tokens + usage.cache_read_input_tokens + usage.cache_creation_input_tokens;
    const contexts = isTruthShown
      ? truth.last_main_prompt_tokens_by_session
      : { [truth.final.session_id]: prompt(last) };
    for (const [id, tokens] of Object.entries(contexts)) expect(sessionOf(result, id).context_tokens).toBe(tokens);
  });

  // Only a probe of the process can tell that it was killed, and a replay has none.
  const checkpoints = truth.checkpoints.filter((checkpoint) => checkpoint.situation !== 'killed');
  test.each(checkpoints)('at checkpoint %#, $situation, it is $state', async (checkpoint) => {
    const then = rebuild(folder, checkpoint);
    const at = Date.parse(checkpoint.at) + (checkpoint.situation === 'hung' ? 11 * MINUTE : 0);
    const withStreams = [then.streams, [...then.streams, then.home], [then.home, ...then.streams]];
    for (const paths of [[then.home], ...(then.streams.length > 0 ? withStreams : [])]) {
      const session = sessionOf(await replay(paths, { at }), checkpoint.session_id);
      expect(session?.status, paths.join(' ')).toBe(checkpoint.state);
      if (checkpoint.situation === 'parked') expect(session.park).toBeDefined();
    }
  });

  if (streams.length === 0) return;
  const brokenOutput = BROKEN_OUTPUT[name] ?? 0;

  test('its stream alone gives the calls, tokens, tools, context, compactions and parks that it shows', async () => {
    const result = await replay(streams);
    expect(result.stats).toMatchObject({ badLines: 0, unknownRecords: 0 });
    const calls = truth.calls.filter((call) => call.visible_on.stream);
    const placeholders = calls.flatMap((call) => asShown(call, 'stream'));
    // The main loop's true output arrives with the turn's result, and a subagent's never does.
    const main = truth.final.situation === 'hung' ? placeholders : calls;
    const expected = usageIn(main.filter((call) => call.kind === 'main'));
    expect(usageOf(result, 'main')).toEqual({ ...expected, output: expected.output + brokenOutput });
    expect(usageOf(result, 'subagent')).toEqual(usageIn(placeholders.filter((call) => call.kind === 'subagent')));
    const isAllPrinted = truth.calls.every((call) => call.kind !== 'main' || !call.usage || call.visible_on.stream);
    if (isAllPrinted) expect(result.sum('agent_tool_calls_total')).toBe(toolCalls);
    expect(result.sum('agent_compactions_total')).toBe(truth.compactions);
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
    const lastTime = (path) => Math.max(...linesOf(path).map((line) => Date.parse(JSON.parse(line).timestamp) || 0));
    const oldestFirst = logs.toSorted((a, b) => lastTime(a) - lastTime(b));
    for (const files of [oldestFirst, oldestFirst.toReversed()]) {
      for (const paths of [streams.concat(files), files.concat(streams)]) {
        const both = await replay(paths);
        const isStreamFirst = paths[0] === streams[0];
        const extra = isStreamFirst ? brokenOutput : 0;
        const isCompared = ({ name, labels }) => {
          if (extra > 0 && (labels.type === 'output' || name.includes('cost'))) return false;
          // A stream's turns have ids of their own, so a fork that is read before its parent counts its copies of them.
          return !(hasFork && isStreamFirst && files !== oldestFirst && name === 'agent_turns_total');
        };
        expect(output(both)).toBe(output(alone) + extra);
        expect(countersOf(both.samples.filter(isCompared))).toEqual(countersOf(alone.samples.filter(isCompared)));
        expect(contextsOf(both)).toEqual(contextsOf(alone));
      }
    }
  });
});

const UNTETHER = join(RECORDINGS, 'third-party/untether/claude_stream_json_session.jsonl');

test.runIf(existsSync(UNTETHER))("another project's stream of two runs gives two sessions", async () => {
  const result = await replay(UNTETHER);
  expect(result.stats).toMatchObject({ badLines: 0, unknownRecords: 0 });
  expect(usageOf(result, 'main')).toMatchObject({ calls: 2, input: 123 + 130 + 40, output: 42 + 76 + 12 });
  expect(result.sum('agent_tool_calls_total')).toBe(2);
  expect(result.sessions.map(({ id, status }) => `${id[0]} ${status}`).sort()).toEqual(['a idle', 'b stalled']);
});
