import { mkdirSync, readFileSync, writeFileSync } from 'node:fs';
import { basename, dirname, join } from 'node:path';
import fc from 'fast-check';
import { describe, expect, test } from 'vitest';
import { gemini } from '../../src/agents/gemini/index.ts';
import { BadRecord } from '../../src/agents/kit/agent.ts';
import { eventSchema } from '../../src/events/vocabulary.ts';
import { startCollector, testClock } from '../support/collector.ts';
import { append, scratchFolder } from '../support/files.ts';
import { filesBelow, fixture } from '../support/recordings.ts';
import { replay, replayLines } from '../support/replay.ts';

const T0 = Date.parse('2026-01-05T10:00:00Z');
const HOUR = 3_600_000;
const at = (seconds) => new Date(T0 + seconds * 1000).toISOString();
/** `SCENARIO/chat` is that recording's one chat file. */
const file = (name) => {
  const folder = fixture(`recordings/gemini/${dirname(name)}`);
  return join(
    folder,
    filesBelow(folder).find((path) => path.includes(basename(name))),
  );
};
const rowsOf = (name) =>
  readFileSync(file(name), 'utf8')
    .trim()
    .split('\n')
    .map((line) => JSON.parse(line));

const header = { sessionId: 's', projectHash: 'h', startTime: at(0), kind: 'main' };
const prompt = { id: 'p', timestamp: at(1), type: 'user', content: [{ text: 'Go.' }] };
const tokens = { input: 1000, cached: 600, output: 50, thoughts: 20 };
const response = (id, seconds, more = {}) => ({
  id,
  timestamp: at(seconds),
  type: 'gemini',
  content: 'Hm.',
  tokens,
  ...more,
});
const calling = (name, status) => ({ toolCalls: [{ id: 'c', name, status, timestamp: at(3) }] });

/** Replays a chat file as if the collector had caught up with it after every row. */
function rowByRow(rows, options) {
  const [chat] = gemini.channels;
  const state = chat.start({ session: 'file' });
  const events = [];
  for (const row of rows) {
    chat.decode(row, state, (event) => events.push(event));
    chat.flush(state, (event) => events.push(event));
  }
  return replayLines(events, options);
}

// https://github.com/junhoyeo/tokscale/pull/452
test('cached tokens are taken out of the input, and thoughts are added to the output', async () => {
  const got = await replayLines([header, prompt, response('a', 2)]);
  expect(['input', 'cache_read', 'output'].map((type) => got.sum('model_tokens_total', { type }))).toEqual([
    400, 600, 70,
  ]);
});

// https://github.com/junhoyeo/tokscale/issues/492
test('a kind of row that is new is counted as not understood', async () => {
  const got = await replayLines([header, prompt, { id: 'a', type: 'model', tokens }]);
  expect(got.stats.unknownRecords).toBe(1);
});

test('a compression is no turn, and takes back no call', async () => {
  const got = await replay(file('compaction/chat'));
  expect(['model_calls', 'agent_turns', 'agent_compactions'].map((name) => got.sum(`${name}_total`))).toEqual([
    4, 2, 1,
  ]);
  expect(got.value('agent_session_context_tokens')).toBe(20_882);
});

test.each(['', 'I will look.'])('a response %j that is read before its tool calls ends no work', async (content) => {
  const rows = [header, prompt, response('a', 2, { content }), response('a', 2, calling('glob', 'scheduled'))];
  expect((await rowByRow(rows, { at: T0 + 9000 })).sessions).toMatchObject([{ status: 'working' }]);
  expect((await rowByRow(rows, { at: T0 + HOUR })).sessions).toMatchObject([{ status: 'stalled' }]);
  const done = await rowByRow([...rows, response('a', 2, calling('glob', 'success')), response('b', 4)], {
    at: T0 + HOUR,
  });
  expect(done.sessions).toMatchObject([{ status: 'idle' }]);
  expect(done.sum('agent_turns_total')).toBe(1);
});

test.each([
  ['a cancelled request', { id: 'i', timestamp: at(2), type: 'info', content: 'Request cancelled.' }, 'idle'],
  ['a refused tool call', response('a', 2, calling('write_file', 'cancelled')), 'idle'],
  ['a question', response('a', 2, calling('ask_user', 'scheduled')), 'needs_input'],
])('%s is no hang', async (_, row, status) => {
  expect((await replayLines([header, prompt, row], { at: T0 + HOUR })).sessions).toMatchObject([{ status }]);
});

test.each([
  ['approval-waiting/chat', 'approval-waiting/hooks', 'needs_input', 2],
  ['api-error/chat', 'api-error/stream-1', 'stalled', 1],
])('%s with %s is %s in either order', async (chat, other, status, calls) => {
  for (const names of [
    [chat, other],
    [other, chat],
  ]) {
    const got = await replay(names.map(file));
    expect(got.sessions).toMatchObject([{ status }]);
    expect([got.sum('model_calls_total'), got.sum('agent_tool_calls_total')]).toEqual([calls, calls]);
  }
});

test("a subagent's calls are its parent's, and only chat files are read", async () => {
  const home = scratchFolder();
  append(join(home, 'tmp/shop/chats/session-1.jsonl'), [header, prompt]);
  append(join(home, 'tmp/shop/chats/s/kid.jsonl'), [
    { ...header, sessionId: 'kid', kind: 'subagent' },
    prompt,
    response('a', 2),
  ]);
  const got = await replay(home);
  expect(got.sessions).toMatchObject([{ id: 's', status: 'working' }]);
  expect(got.sum('model_calls_total', { role: 'subagent', project: 'shop' })).toBe(1);
  expect(
    ['oauth_creds.json', '.env', 'tmp/shop/logs.json'].filter((path) => gemini.discovery.files.test(path)),
  ).toEqual([]);
});

test.each([
  ['chat', 'compaction/chat'],
  ['hooks', 'approval-waiting/hooks'],
  ['stream', 'api-error/stream-1'],
])('junk in any field of the %s channel gives valid events or a bad record', (name, source) => {
  const channel = gemini.channels.find((each) => each.name === name);
  const rows = rowsOf(source);
  const spoil = (row, target, junk) => {
    let field = 0;
    return JSON.parse(JSON.stringify(row, (key, value) => (key && field++ === target ? junk : value)));
  };
  const damage = fc.array(fc.tuple(fc.nat(30), fc.jsonValue({ maxDepth: 1 })), { minLength: rows.length });
  const property = fc.property(damage, (faults) => {
    const state = channel.start({ session: 'file' });
    const emit = (event) => expect(eventSchema.safeParse(event).error).toBeUndefined();
    for (const [i, row] of rows.entries()) {
      try {
        channel.decode(spoil(row, ...faults[i]), state, emit);
      } catch (error) {
        if (!(error instanceof BadRecord)) throw error;
      }
    }
    channel.flush?.(state, emit);
  });
  fc.assert(property, { seed: 6, numRuns: 150 });
});

const MINUTE = 60_000;
const statusAt = async (rows, ms) => {
  const [{ status, stall_reason }] = (await rowByRow([header, prompt, ...rows], { at: T0 + ms })).sessions;
  return stall_reason ?? status;
};
const hook = (hook_event_name, seconds, more = {}) => ({
  session_id: 's',
  hook_event_name,
  timestamp: at(seconds),
  cwd: '/shop',
  ...more,
});
const replayAll = (files, options) =>
  replay(
    files.map((rows) => append(join(scratchFolder(), 'log.jsonl'), rows)),
    options,
  );

describe("a chat's turn", () => {
  const notice = (content, type = 'info') => ({ id: 'i', timestamp: at(4), type, content });
  const nextPrompt = { ...prompt, id: 'p2', timestamp: at(60) };
  const nextCall = response('b', 60, { toolCalls: [{ id: 'd', name: 'glob', status: 'success', timestamp: at(61) }] });

  test.each([
    ['a response with text', response('a', 2), 'idle'],
    ['Esc', notice('Request cancelled.'), 'idle'],
    ['a cancelled stream', notice('User cancelled the request.'), 'idle'],
    ['a hook that stops the agent', notice('Agent execution stopped: over budget'), 'idle'],
    ['a refusal', response('a', 2, calling('write_file', 'cancelled')), 'idle'],
    ['an error', notice('[API Error: 500]', 'error'), 'failed'],
  ])('ends at %s, and a later prompt or response can still hang', async (_name, end, status) => {
    expect(await statusAt([end], HOUR)).toBe(status);
    expect([await statusAt([end, nextPrompt], HOUR), await statusAt([end, nextCall], HOUR)]).toEqual(['hung', 'hung']);
  });

  const oneRefused = ['cancelled', 'success'].map((status) => ({ id: status, name: 'glob', status, timestamp: at(3) }));
  test.each([
    ['text whose call has returned', [response('a', 2), response('a', 2, calling('glob', 'success'))]],
    ['a call that failed', [response('a', 2, calling('glob', 'error'))]],
    ['a refusal of only one call', [response('a', 2, { toolCalls: oneRefused })]],
    ['any other notice', [notice('Update available.')]],
    ['a warning', [notice('Slow response.', 'warning')]],
  ])('is hung if it falls silent after %s', async (_name, rows) => {
    expect(await statusAt(rows, HOUR)).toBe('hung');
  });
});

describe('a response with no text', () => {
  const empty = response('a', 2, { content: '' });

  test("has a tool's grace, and then reads as a permission prompt, without counting as a tool call", async () => {
    expect([await statusAt([empty], 12 * MINUTE), await statusAt([empty], HOUR)]).toEqual(['working', 'needs_input']);
    expect((await rowByRow([header, prompt, empty])).sum('agent_tool_calls_total')).toBe(0);
  });

  test('excuses nothing once its tools are over', async () => {
    expect(await statusAt([empty, { ...empty, ...calling('glob', 'success') }], 12 * MINUTE)).toBe('hung');
  });

  test('is over when it is cancelled', async () => {
    const cancelled = { id: 'i', timestamp: at(5), type: 'info', content: 'Request cancelled.' };
    expect(await statusAt([empty, cancelled], HOUR)).toBe('idle');
  });

  test.each([
    ['idle', [hook('BeforeAgent', 1), hook('AfterAgent', 3)]],
    ['stalled', [hook('BeforeAgent', 1)]],
  ])('is %s if the hooks say so', async (status, hooks) => {
    const got = await replayAll([[header, prompt, empty], hooks], { at: T0 + HOUR });
    expect(got.sessions).toMatchObject([{ status }]);
  });
});

test.each([
  ['replace', 'needs_input'],
  ['run_shell_command', 'hung'],
  ['read_file', 'hung'],
])('an open %s that follows text has its grace, and is then %s', async (name, status) => {
  const rows = [response('a', 2), response('a', 2, calling(name, 'scheduled'))];
  expect([await statusAt(rows, 12 * MINUTE), await statusAt(rows, HOUR)]).toEqual(['working', status]);
});

describe('ten failures in a row', () => {
  const tries = (step) => Array.from({ length: 10 }, (_, i) => step(i, 2 + i * 2)).flat();
  const result = [{ functionResponse: { response: { output: 'no\nExit Code: 1' } } }];
  const shell = (i, seconds, args, status = 'success') =>
    response(`r${i}`, seconds, {
      toolCalls: [{ id: `c${i}`, name: 'run_shell_command', args, status, result, timestamp: at(seconds + 1) }],
    });
  const init = { type: 'init', timestamp: at(0), session_id: 's' };
  const streamResult = (i, seconds, status) => ({
    type: 'tool_result',
    timestamp: at(seconds + 1),
    tool_id: `c${i}`,
    status,
  });

  test.each([
    ['looping', (i) => (i % 2 ? { command: 'make', description: `${i}` } : { description: 'Again', command: 'make' })],
    ['working', (i) => ({ command: `make ${i}` })],
  ])('are %s in a chat', async (status, args) => {
    const rows = tries((i, seconds) => [response(`r${i}`, seconds, { content: '' }), shell(i, seconds, args(i))]);
    expect(await statusAt(rows, MINUTE)).toBe(status);
  });

  test('are looping in the output stream', async () => {
    const rows = tries((i, seconds) => [
      {
        type: 'tool_use',
        timestamp: at(seconds),
        tool_id: `c${i}`,
        tool_name: 'read_file',
        parameters: { file_path: 'a' },
      },
      streamResult(i, seconds, 'error'),
    ]);
    const got = await replayLines([init, { type: 'message', role: 'user', timestamp: at(1) }, ...rows]);
    expect(got.sessions).toMatchObject([{ stall_reason: 'looping' }]);
  });

  test('are looping though the stream calls each command a success first', async () => {
    const home = scratchFolder();
    const path = append(join(home, '.gemini/tmp/shop/chats/session-1.jsonl'), [header, prompt]);
    const collector = await startCollector({ home, clock: () => T0 + MINUTE });
    for (const [i, seconds] of tries((i, seconds) => [[i, seconds]])) {
      append(path, [shell(i, seconds, { command: 'make' }, 'scheduled')]);
      await collector.catchUp();
      await collector.post([init, streamResult(i, seconds, 'success')], 'format=gemini');
      append(path, [shell(i, seconds, { command: 'make' })]);
      await collector.catchUp();
    }
    expect(await collector.sessions()).toMatchObject([{ stall_reason: 'looping' }]);
  });
});

// https://github.com/mag123c/toktrack/issues/145
test('prompt that a built-in tool added is input, once, whichever channels report it', async () => {
  const chat = [header, prompt, response('a', 2, { tokens: { input: 1000, output: 50, tool: 300 } })];
  const usageMetadata = { promptTokenCount: 1000, candidatesTokenCount: 50, toolUsePromptTokenCount: 300 };
  const hooks = [hook('AfterModel', 2, { llm_response: { usageMetadata, candidates: [{ finishReason: 'STOP' }] } })];
  const attributes = [
    ...Object.entries({ 'event.name': 'gemini_cli.api_response', 'session.id': 's' }).map(([key, stringValue]) => ({
      key,
      value: { stringValue },
    })),
    ...Object.entries({ input: 1000, output: 50, tool: 300 }).map(([type, intValue]) => ({
      key: `${type}_token_count`,
      value: { intValue },
    })),
  ];
  const otlp = [
    { resourceLogs: [{ scopeLogs: [{ logRecords: [{ timeUnixNano: `${T0 + 2000}000000`, attributes }] }] }] },
  ];
  for (const files of [[chat], [hooks], [otlp], [hooks, otlp, chat]]) {
    const got = await replayAll(files);
    expect([got.sum('model_tokens_total', { type: 'input' }), got.sum('model_tokens_total')]).toEqual([1300, 1350]);
  }
});

test("a run's total, which has a tool's prompt among the thoughts, adds only the router's call to the chat", async () => {
  const [model, router] = ['gemini-2.5-pro', 'gemini-2.5-flash-lite'];
  const chat = [header, prompt, response('a', 2, { model, tokens: { ...tokens, tool: 300 } })];
  const models = {
    [model]: { input_tokens: 1000, cached: 600, output_tokens: 50, total_tokens: 1370 },
    [router]: { input_tokens: 100, output_tokens: 10, total_tokens: 110 },
  };
  const streamOf = (models) => [
    { type: 'init', timestamp: at(0), session_id: 's' },
    { type: 'result', timestamp: at(3), status: 'success', stats: { models } },
  ];
  const both = await replayAll([streamOf(models), chat]);
  const [alone, routed] = [await replayAll([chat]), await replayAll([streamOf({ [router]: models[router] })])];
  expect(['input', 'output'].map((type) => both.sum('model_tokens_total', { type }))).toEqual([800, 80]);
  const cost = (got) => got.sum('model_cost_usd_total');
  expect(cost(alone)).toBeCloseTo((700 * 1.25 + 600 * 0.125 + 70 * 10) / 1e6, 10);
  expect(cost(both)).toBeCloseTo(cost(alone) + cost(routed), 10);

  const clock = testClock();
  const { post, metrics } = await startCollector({ clock });
  await post(streamOf({ [model]: models[model] }), 'format=gemini&stream=run');
  clock.advance(60_000);
  expect((await metrics()).sum('model_tokens_total')).toBe(1370);
  await post(chat, 'format=gemini&stream=late');
  expect((await metrics()).sum('model_tokens_total')).toBe(1370);
});

// https://github.com/axsaucedo/agent_data_duckdb/issues/13
describe('a chat that is one document', () => {
  const NAME = '.gemini/tmp/shop/chats/session-2026-01-05T10-00-s.json';
  const write = (home, messages) => {
    mkdirSync(dirname(join(home, NAME)), { recursive: true });
    writeFileSync(join(home, NAME), JSON.stringify({ ...header, messages }, null, 2));
  };
  const totals = (got) => ['model_calls', 'agent_turns', 'agent_tool_calls'].map((name) => got.sum(`${name}_total`));
  const first = [prompt, response('a', 2, { content: '', ...calling('glob', 'success') }), response('b', 4)];
  const second = [{ ...prompt, id: 'q', timestamp: at(10) }, response('c', 11)];

  test('counts once as it is rewritten, across a restart and a rewind', async () => {
    const home = scratchFolder();
    const start = () => startCollector({ home, clock: () => T0 + MINUTE });
    let collector = await start();
    const statusAfter = async (messages) => {
      write(home, messages);
      await collector.catchUp();
      return (await collector.sessions())[0].status;
    };
    expect(await statusAfter([prompt])).toBe('working');
    expect(await statusAfter([prompt, response('a', 2, { content: '', tokens: null })])).toBe('working');
    expect(await statusAfter(first)).toBe('idle');
    await collector.stop();
    collector = await start();
    expect(await statusAfter([second[0]])).toBe('working');
    expect(await statusAfter(second)).toBe('idle');
    expect(totals(await collector.metrics())).toEqual([3, 2, 1]);
  });

  test.each(['document', 'successor'])('counts once beside its successor, with the %s first', async (order) => {
    const home = scratchFolder();
    const collector = await startCollector({ home, clock: () => T0 + MINUTE });
    const steps = [() => write(home, first), () => append(join(home, `${NAME}l`), [header, ...first, ...second])];
    for (const step of order === 'document' ? steps : steps.reverse()) {
      step();
      await collector.catchUp();
    }
    expect(await collector.sessions()).toMatchObject([{ status: 'idle' }]);
    expect([totals(await collector.metrics()), totals(await replay(home))]).toEqual([
      [3, 2, 1],
      [3, 2, 1],
    ]);
  });

  test('loses only the message that is damaged, and still shows a hang', async () => {
    const home = scratchFolder();
    write(home, [prompt, response('x', 2, { tokens: { input: -1 } }), ...first.slice(1), second[0]]);
    const got = await replay(join(home, NAME), { at: T0 + HOUR });
    expect(totals(got)).toEqual([2, 1, 1]);
    expect(got.sessions).toMatchObject([{ stall_reason: 'hung' }]);
  });
});
