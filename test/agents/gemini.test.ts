import { readFileSync } from 'node:fs';
import { basename, dirname, join } from 'node:path';
import fc from 'fast-check';
import { expect, test } from 'vitest';
import { gemini } from '../../src/agents/gemini/index.ts';
import { BadRecord } from '../../src/agents/kit/agent.ts';
import { eventSchema } from '../../src/events/vocabulary.ts';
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
  ['an empty last response', response('a', 2, { content: '' }), 'idle'],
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
