import { symlinkSync, utimesSync } from 'node:fs';
import { join } from 'node:path';
import { expect, test } from 'vitest';
import { startCollector, testClock } from '../support/collector.ts';
import { append, scratchFolder } from '../support/files.ts';
import { killGroup, startShell } from '../support/processes.ts';

const MINUTE = 60_000;
const TOOL = { type: 'tool_started', call: 'c', tool: 'Bash' };

async function inTurn(events: object[], config = {}) {
  const clock = testClock();
  const tmp = scratchFolder();
  const collector = await startCollector({ clock, config, env: { CLAUDE_CODE_TMPDIR: tmp } });
  await collector.post(
    [{ type: 'turn_started' }, ...events].map((e) => ({ ...e, agent: 'claude-code', session: 's1' })),
  );
  const fileOf = (task: string) => join(tmp, `claude-1000/-home-dev-shop/s1/tasks/${task}.output`);
  const after = async (ms: number, task?: string, text = 'output\n') => {
    clock.advance(ms);
    if (task) utimesSync(append(fileOf(task), text), clock() / 1000, clock() / 1000);
    await collector.collector.probes.run(clock(), true);
    return collector.session('s1');
  };
  return { after, fileOf };
}

test('a tool that prints is excused and shows its last line, until it stops', async () => {
  const { after } = await inTurn([TOOL]);
  const printing = await after(20 * MINUTE, 'b1', 'first\n\x1b[32m10%\r 90% built\x1b[0m\n\n');
  expect(printing).toMatchObject({ status: 'working', excuse: 'tool_output', output_line: '90% built' });
  expect(await after(6 * MINUTE)).toMatchObject({ stall_reason: 'hung' });
});

test('a tool that keeps printing is working, until it stops', async () => {
  const { after } = await inTurn([TOOL]);
  expect((await after(59 * MINUTE, 'b1'))?.status).toBe('working');
  expect((await after(120 * MINUTE, 'b1'))?.status).toBe('working');
  expect((await after(6 * MINUTE))?.stall_reason).toBe('hung');
});

test.each([
  ['a Monitor', 'working', true],
  ['a background shell', 'stalled', false],
])('a silent turn beside the output of %s is %s', async (_, status, streams_output) => {
  const { after } = await inTurn([{ type: 'parked', park: 'b1', kind: 'background', streams_output }]);
  expect((await after(20 * MINUTE, 'b1'))?.status).toBe(status);
});

test('output that goes on after the agent was killed is not life', async () => {
  const agent = await startShell('echo; read line');
  const { after } = await inTurn([{ type: 'session_info', pid: agent.pid }, TOOL]);
  await killGroup(agent);
  await after(3000, 'b1');
  expect(await after(3000, 'b1')).toMatchObject({ stall_reason: 'died' });
});

test('a link is not followed, and with details off no line is read', async () => {
  const { after, fileOf } = await inTurn([TOOL]);
  await after(0, 'b1', '');
  symlinkSync(append(join(scratchFolder(), 'private'), 'secret\n'), fileOf('b2'));
  expect((await after(5000))?.output_line).toBeUndefined();

  const session = await (await inTurn([TOOL], { details: false })).after(20 * MINUTE, 'b1');
  expect([session?.excuse, session?.output_line]).toEqual(['tool_output', undefined]);
});
