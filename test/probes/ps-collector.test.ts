// A collector with the macOS table, on real processes and this system's own `ps` and `lsof`.
import { join } from 'node:path';
import { expect, test, vi } from 'vitest';
import { PsTable } from '../../src/probes/process/ps-table.ts';
import { startCollector, testClock } from '../support/collector.ts';
import { append, scratchFolder } from '../support/files.ts';
import { killGroup, startShell } from '../support/processes.ts';
import { until } from '../support/until.ts';

let uptime = 0;
vi.mock('../../src/probes/process/host-table.ts', () => ({
  hostProcessTable: () => new PsTable(undefined, () => uptime),
}));

async function watching(facts: object, more: object[] = [], status = {}) {
  const clock = testClock();
  const running = await startCollector({ clock, config: { status } });
  const events = [{ type: 'session_started', ...facts }, { type: 'turn_started' }, ...more];
  await running.post(events.map((event) => ({ session: 's', ...event })));
  const after = async (ms: number) => {
    clock.advance(ms);
    uptime += Math.abs(ms);
    await running.collector.probes.run(clock(), true);
    return running.session('s');
  };
  return { ...running, after, clock };
}

test("a lock file's opener is the session's process: its child's wait finds the session, and its death shows", async () => {
  const lock_file = append(join(scratchFolder(), 'thread.lock'), '');
  const holder = await startShell(`exec 9<'${lock_file}'; sleep 600 9<&- & echo; read line`);
  const { after, collector } = await watching({ lock_file });
  await until(async () => expect(await after(0)).toMatchObject({ status: 'working', process: 'alive' }));
  const table = new PsTable();
  await table.refresh();
  const child = table.all().find(({ parent }) => parent === holder.pid);
  expect((await collector.sessionOf({ pid: child?.pid }))?.id).toBe('s');
  await killGroup(holder);
  await until(async () => expect(await after(3000)).toMatchObject({ stall_reason: 'died' }));
});

test('a clock that is set back kills nobody, even after a restart', async () => {
  const agent = await startShell('echo; read line');
  const { after, clock, home, stop } = await watching({ pid: agent.pid });
  expect(await after(0)).toMatchObject({ process: 'alive' });
  await after(-3_600_000);
  await stop();
  const restarted = await startCollector({ home, clock });
  expect(await restarted.session('s')).toMatchObject({ status: 'working', process: 'alive' });
});

test('a build of short commands is working', async () => {
  const command = `sh -c "i=0; while [ \\$i -lt 30000 ]; do i=\\$((i+1)); done"`;
  const agent = await startShell(`sh -c 'while :; do ${command}; done' & echo; read line`);
  const tool = { type: 'tool_started', call: 'c', tool: 'Bash' };
  const { after } = await watching({ pid: agent.pid }, [tool], { hang_timeout: '1m', tool_timeout: '1m' });
  await until(async () => expect(await after(15_000)).toMatchObject({ status: 'working', excuse: 'cpu' }));
});
