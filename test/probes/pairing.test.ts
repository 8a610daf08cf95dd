import { expect, test } from 'vitest';
import { agentNamed } from '../../src/agents/index.ts';
import { newSession } from '../../src/fold/session.ts';
import { candidatesFor, pair } from '../../src/probes/process/pairing.ts';
import { ProcessSnapshot } from '../../src/probes/process/snapshot.ts';

const started = (pid: number, second: number) => ({
  pid,
  parent: 1,
  group: pid,
  startedAt: second * 1000,
  cpuSeconds: 0,
  reapedCpuSeconds: 0,
  isDead: false,
});

/** A session that was created, and last prompted, at these seconds. */
function begun(created: number, prompted = created, isOver = false) {
  const session = { ...newSession('gemini', String(created), prompted * 1000), createdAt: created * 1000 };
  const turn = { startedAt: prompted * 1000 };
  return isOver ? { ...session, lastTurn: { ...turn, endedAt: turn.startedAt } } : { ...session, turn };
}

test.each([
  ['two that were launched one after the other', [begun(5), begun(20)], [0, 15], 25, [1, 2]],
  ['two that were launched together', [begun(5), begun(6)], [0, 1], 10, [undefined, undefined]],
  ['two together, of which one has left', [begun(5), begun(6)], [1], 10, [undefined, undefined]],
  ['one that was resumed', [begun(5, 1010)], [1000], 1011, [1]],
  ['one that was resumed beside a busy one', [begun(5, 1010), begun(505)], [500, 1000], 1011, [2, 1]],
  [
    'one that was resumed beside an idle one',
    [begun(5, 1010), begun(505, 506, true)],
    [500, 1000],
    1011,
    [undefined, 1],
  ],
  ['one that was cleared', [begun(5, 6, true), begun(500)], [0], 501, [1, 1]],
  ['one whose process left long ago', [begun(500)], [0], 5000, [undefined]],
  ['one whose turn is older than the process', [begun(5)], [10], 11, [undefined]],
])('pairing sessions in one folder: %s', (_, sessions, starts, now, pids) => {
  const candidates = starts.map((second, index) => started(index + 1, second));
  const others = (session: unknown) => sessions.filter((other) => other !== session);
  expect(sessions.map((session) => pair(session, others(session), candidates, now * 1000)?.pid)).toEqual(pids);
});

test("a launcher is passed over, and another user's process is not even read", () => {
  const all = [started(10, 0), { ...started(11, 1), parent: 10, group: 10 }, started(20, 0)];
  const read: number[] = [];
  const snapshot = new ProcessSnapshot({
    refresh() {},
    get: () => undefined,
    all: () => all,
    ownerOf: (pid) => ({ uid: pid === 20 ? 1001 : 1000, gid: 0 }),
    commandOf: (pid) => (read.push(pid) ? ['node', '/usr/bin/gemini'] : []),
    cwdOf: () => '/shop',
  });
  const matcher = agentNamed('gemini')?.process;
  const found = matcher && candidatesFor({ ...begun(5), uid: 1000, cwd: '/shop' }, matcher, snapshot);
  expect(found?.map(({ pid }) => pid)).toEqual([11]);
  expect(read).toEqual([10, 11]);
});

test.each([
  ['gemini', '/usr/bin/node --max-old-space-size=4096 /usr/local/bin/gemini', 'interactive'],
  ['gemini', 'node /lib/node_modules/@google/gemini-cli/bundle/gemini.js -p job', 'headless'],
  ['gemini', 'vim gemini', undefined],
  ['gemini', 'docker run -i --rm --env SANDBOX=sandbox-0 image bash -c gemini -p job', 'headless'],
  ['gemini', 'docker run -i --rm --env TOKEN mcp-server', undefined],
  ['codex', 'node /usr/bin/codex resume', 'interactive'],
  ['codex', '/opt/bin/codex -c model=x exec job', 'headless'],
  ['codex', '/opt/bin/codex app-server --listen unix:// --managed-daemon', 'server'],
  ['codex', '/opt/bin/codex-code-mode-host --listen grpc+stdio://', 'helper'],
])('to %s, `%s` is %s', (agent, command, role) => {
  expect(agentNamed(agent)?.process?.roleOf(command.split(' '))).toBe(role);
});
