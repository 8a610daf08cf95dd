import { spawn, spawnSync } from 'node:child_process';
import { once } from 'node:events';
import * as fs from 'node:fs';
import { createServer } from 'node:net';
import { join } from 'node:path';
import { expect, onTestFinished, test, vi } from 'vitest';
import { lockFolder } from '../../src/store/lock.ts';
import { MAIN, spawnCollector } from '../support/cli.ts';
import { startCollector } from '../support/collector.ts';
import { scratchFolder } from '../support/files.ts';
import { hostHas } from '../support/host.ts';

const call = { type: 'model_call', session: 's' };
const calls = async ({ metrics }) => (await metrics()).sum('model_calls_total');
const locksIn = (folder: string) => fs.readdirSync(folder).filter((name) => name.startsWith('lock-'));

const CONTAINER = ['--map-root-user', '--net', '--pid', '--fork', '--kill-child', '--mount'];
const hasNamespaces = spawnSync('unshare', [...CONTAINER, 'true']).status === 0;

test.runIf(hostHas('network namespaces', hasNamespaces))(
  'a collector in other namespaces, which has the folder at another path, is refused',
  async () => {
    const { stateDir, home } = await startCollector();
    const script = 'mount --bind "$0" "$1" && exec "$2" "$3" serve --listen :0 --state-dir "$1"';
    const args = [...CONTAINER, 'sh', '-c', script, stateDir, scratchFolder(), process.execPath, MAIN];
    const second = spawn('unshare', args, { env: { PATH: process.env.PATH, HOME: home } });
    onTestFinished(() => void second.kill('SIGKILL'));
    expect(String(await once(second.stderr, 'data'))).toContain('Another collector');
  },
);

test("a stopped collector keeps the folder, and a killed one's lock is cleared away", async () => {
  const folder = scratchFolder();
  const first = await spawnCollector(['--state-dir', folder]);
  first.child.kill('SIGSTOP');
  await expect(lockFolder(folder)).rejects.toThrow('Another collector');
  first.child.kill('SIGKILL');
  await first.finished;
  await (await lockFolder(folder))();
  expect(locksIn(folder)).toEqual([]);
});

test.each([process.platform, 'darwin'])('of several that start at once on a long path, one wins (%s)', async (os) => {
  vi.spyOn(process, 'platform', 'get').mockReturnValue(os as NodeJS.Platform);
  onTestFinished(() => void vi.restoreAllMocks());
  const folder = join(scratchFolder(), 'long'.repeat(50), 'path'.repeat(50));
  const results = await Promise.allSettled([1, 2, 3].map(() => lockFolder(folder)));
  const held = results.flatMap((result) => (result.status === 'fulfilled' ? result.value : []));
  expect([held.length, locksIn(folder).length]).toEqual([1, 1]);
  await held[0]();
});

test.runIf(hostHas('root, to stand in for another user', process.getuid?.() === 0))(
  "another user's socket in a folder that all may write to keeps nobody out",
  async () => {
    const folder = scratchFolder();
    const path = join(folder, 'lock-000000000000');
    const squatter = createServer().listen(path);
    onTestFinished(() => void squatter.close());
    await expect(lockFolder(folder)).rejects.toThrow('Another collector');
    fs.chownSync(path, 12_345, 12_345);
    await (await lockFolder(folder))();
  },
);

test.each(['appended to', 'compacted'])(
  'where the lock is not seen, a checkpoint that another collector has %s is left alone',
  async (how) => {
    const first = await startCollector();
    await first.post([call]);
    const { stateDir } = first;
    for (const name of locksIn(stateDir)) fs.rmSync(join(stateDir, name));
    const second = await startCollector({ stateDir });
    if (how === 'compacted') second.collector.ledger.compact();
    expect((await second.post([call])).status).toBe(200);

    first.collector.ledger.compact();
    const refusal = await first.post([call]);
    expect([refusal.status, (await refusal.json()).error]).toEqual([503, expect.stringContaining('another collector')]);
    await second.stop();
    await first.stop();
    expect(await calls(await startCollector({ stateDir }))).toBe(2);
  },
);
