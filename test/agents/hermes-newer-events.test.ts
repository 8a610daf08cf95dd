import { expect, test } from 'vitest';
import { frame, hook, opening, watch } from './hermes-support.ts';

const MINUTE = 60_000;
const output = (session = 'a1') => frame('agent.terminal.output', { process_id: 'p', chunk: 'SECRET' }, session);

test("the app's own events are known, and list no session", async () => {
  const { send } = await watch();
  const { sum, statuses } = await send(
    ...opening(),
    frame('sessions.changed', {}, ''),
    frame('session.title', { session_id: 'S', title: 'SECRET' }, ''),
    frame('todo.updated', { todos: [], revision: 1 }),
    output(''),
  );
  expect([sum('agent_exporter_unknown_records_total'), sum('agent_exporter_bad_lines_total')]).toEqual([0, 0]);
  expect(statuses).toEqual({ S: 'working' });
});

test.each([
  ['process', 'working'],
  ['web_search', 'hung'],
])('after hours of terminal output, a turn in the tool %s is %s, and the text is nowhere', async (name, status) => {
  const { send, clock, url } = await watch();
  await send(...opening(), frame('tool.start', { tool_id: 't', name }));
  const statuses: string[] = [];
  for (let i = 0; i < 45; i++) {
    clock.advance(4 * MINUTE);
    statuses.push((await send(output())).statuses.S);
  }
  expect([statuses[4], statuses.at(-1)]).toEqual(['working', status]);
  expect(await (await fetch(`${url}/api/v1/sessions?details=true`)).text()).not.toContain('SECRET');
});

test('terminal output neither revives a finished turn nor answers a question', async () => {
  const { send } = await watch();
  const asked = frame('clarify.request', { request_id: 'r' });
  expect((await send(...opening(), asked, output())).statuses).toEqual({ S: 'needs_input' });
  expect((await send(frame('message.complete', { status: 'complete' }), output())).statuses).toEqual({ S: 'idle' });
});

const questions = [
  { qid: 'q1', question: 'Which region?' },
  { qid: 'q2', question: 'Which size?' },
];

test.each([
  [
    'a request',
    [...opening(), { jsonrpc: '2.0', id: 'r', method: 'clarify', params: { session_id: 'a1', questions } }],
  ],
  [
    'a webhook',
    [
      hook('pre_llm_call'),
      hook('pre_tool_call', { tool_call_id: 'c' }, 'S', { tool_name: 'clarify', tool_input: { questions } }),
    ],
  ],
])('a batch of questions in %s shows its first', async (_, records) => {
  const { send, url } = await watch();
  expect((await send(...records)).statuses).toEqual({ S: 'needs_input' });
  expect(await (await fetch(`${url}/api/v1/sessions?details=true`)).text()).toContain('Which region?');
});

test.each([
  [frame('mcp.setup.request', { request_id: 'r' }), frame('mcp.setup.expire', { request_id: 'r' })],
  [frame('vault.code.request', { request_id: 'r' }), frame('vault.code.expire', { request_id: 'r' })],
  [frame('connection.request', { op_id: 'o' }), frame('connection.update', { op_id: 'o', settled: true })],
])('$params.type waits for a person until it is withdrawn', async (request, withdrawal) => {
  const { send } = await watch();
  expect((await send(...opening(), request)).statuses).toEqual({ S: 'needs_input' });
  expect((await send(withdrawal)).statuses).toEqual({ S: 'working' });
});
