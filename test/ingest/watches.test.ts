// The tailer on real folders, ticked by hand. Only what a file system cannot be made to do here is stood in for.
import fs from 'node:fs';
import { dirname, join } from 'node:path';
import { setImmediate as yieldToOthers } from 'node:timers/promises';
import { beforeEach, describe, expect, onTestFinished, test, vi } from 'vitest';
import { Table } from '../../src/fold/table.ts';
import { folderRoot } from '../../src/ingest/files/roots.ts';
import { POLL_MS, ROUND_MS } from '../../src/ingest/files/schedule.ts';
import { Tailer } from '../../src/ingest/files/tailer.ts';
import { MAX_WATCHES } from '../../src/ingest/files/watches.ts';
import { startCollector } from '../support/collector.ts';
import { scratchFolder } from '../support/files.ts';

vi.mock('node:fs', async (original) => {
  const real = await original<typeof fs>();
  return { ...real, watch: vi.fn(real.watch), statfsSync: vi.fn(real.statfsSync), lstatSync: vi.fn(real.lstatSync) };
});
const { watch, statfsSync, lstatSync } = vi.mocked(await import('node:fs'));
beforeEach(() => {
  for (const mock of [watch, statfsSync, lstatSync]) mock.mockReset();
});

const LINE = `${JSON.stringify({ type: 'model_call', session: 's', input: 1 })}\n`;
const ROUND = ROUND_MS / POLL_MS;
const NFS = 0x6969;

/** As the kernel lists them for this process. */
function inotifyWatches() {
  const infos = fs.readdirSync('/proc/self/fdinfo').map((fd) => `/proc/self/fdinfo/${fd}`);
  const texts = infos.map((info) => (fs.existsSync(info) ? fs.readFileSync(info, 'utf8') : ''));
  return texts.join('').match(/^inotify wd:/gm)?.length ?? 0;
}

function write(path, isOld = false) {
  fs.mkdirSync(dirname(path), { recursive: true });
  fs.writeFileSync(path, LINE);
  if (isOld) fs.utimesSync(path, 1e9, 1e9);
  return path;
}

/** Ten hot files and 200 cold ones, with whatever `prepare` adds. */
async function follow(prepare = (_top) => {}) {
  vi.useFakeTimers({ toFake: ['performance'] });
  const top = scratchFolder();
  const hot = Array.from({ length: 10 }, (_, i) => write(join(top, `logs/a/hot/${i}.jsonl`)));
  const cold = Array.from({ length: 200 }, (_, i) => write(join(top, `logs/a/cold/${i}.jsonl`), true));
  prepare(top);
  const read = new Set();
  const tailer = new Tailer({
    roots: [folderRoot(join(top, 'logs'), 'native')],
    cursors: new Table(),
    clock: Date.now,
    liveSessions: () => [],
    onRead: ({ path }, { events }) => void (events.length > 0 && read.add(path)),
    onUnreadable: (path, error) => expect.unreachable(`${path}: ${error}`),
  });
  onTestFinished(() => {
    tailer.stop();
    vi.useRealTimers();
  });
  await tailer.catchUp();
  const tick = async (count = 1) => {
    for (let i = 0; i < count; i++) {
      // The first can fall in the turn of the event loop that has already looked for events.
      await yieldToOthers();
      await yieldToOthers();
      vi.advanceTimersByTime(POLL_MS);
      await tailer.tick();
    }
  };
  await tick(2);
  let calls = 1;
  const append = (path) => fs.appendFileSync(path, LINE.replace('1', String(++calls)));
  /** Appends a line, and counts the ticks until `path` has been read. */
  const ticksFor = async (path, through = path) => {
    read.clear();
    append(through);
    let ticks = 0;
    for (; !read.has(path) && ticks < 20 * ROUND; ticks++) await tick();
    return ticks;
  };
  const expectPolled = async () => {
    for (const path of hot.slice(0, 3)) expect(await ticksFor(path)).toBe(1);
    expect(await ticksFor(cold[150])).toBeLessThanOrEqual(ROUND);
  };
  return { top, hot, cold, read, tailer, tick, append, ticksFor, expectPolled };
}

describe.runIf(process.platform === 'linux')('watching folders', () => {
  test('a line shows at the next tick, in a cold file too, while polling does a fraction of its work', async () => {
    const { hot, cold, tick, ticksFor } = await follow();
    lstatSync.mockClear();
    await tick(20);
    expect(lstatSync.mock.calls.length).toBeLessThan((20 * hot.length) / 5);
    for (const path of [hot[3], cold[150], cold[7], hot[3]]) expect(await ticksFor(path)).toBe(1);
    await tick(5);
    expect(inotifyWatches()).toBe(2);
  });

  test('a writer that keeps its file open is heard', async () => {
    const { cold, ticksFor } = await follow();
    const fd = fs.openSync(cold[9], 'a');
    onTestFinished(() => fs.closeSync(fd));
    for (let i = 0; i < 2; i++) expect(await ticksFor(cold[9], fd)).toBe(1);
  });

  test('a poll before a post finds a line whose event has yet to come, and the watch stays', async () => {
    const { hot, read, tailer, tick, append } = await follow();
    read.clear();
    for (const path of hot) append(path);
    await tailer.poll();
    expect(read.size).toBe(hot.length);
    await tick(5);
    expect(inotifyWatches()).toBe(2);
  });

  test('a network mount is polled from the start', async () => {
    statfsSync.mockImplementation((path) => ({ ...fs.statfsSync(path), type: NFS }));
    const { expectPolled } = await follow();
    expect(inotifyWatches()).toBe(0);
    await expectPolled();
  });

  test('a file system that looks local and stays silent is found out by its first change', async () => {
    watch.mockImplementation((path, options) => fs.watch(path, options));
    const { hot, tick, ticksFor, expectPolled } = await follow();
    expect(await ticksFor(hot[5])).toBeLessThanOrEqual(10);
    await tick(2);
    await expectPolled();
    await tick(2 * ROUND);
    expect(inotifyWatches()).toBe(0);
  });

  test('with no inotify watch left it polls, and it watches once there is one', async () => {
    watch.mockImplementation(() => {
      throw Object.assign(new Error('System limit for number of file watchers reached'), { code: 'ENOSPC' });
    });
    const { cold, read, tick, append, expectPolled } = await follow();
    await expectPolled();
    watch.mockReset();
    read.clear();
    for (const path of cold) append(path);
    await tick(ROUND + 10);
    expect([read.size, inotifyWatches()]).toEqual([cold.length, 2]);
  });

  test.each([
    ['is moved away', 'a/hot', (path, away) => fs.renameSync(path, away), 1],
    ['is deleted', 'a/hot', (path) => fs.rmSync(path, { recursive: true }), 1],
    ['lies in one that is moved away', 'a', (path, away) => fs.renameSync(path, away), 2],
  ])('a folder that %s, and is replaced, is followed on', async (_, name, remove, ticks) => {
    const { top, hot, cold, ticksFor, expectPolled } = await follow();
    fs.cpSync(join(top, 'logs', name), join(top, 'copy'), { recursive: true, preserveTimestamps: true });
    remove(join(top, 'logs', name), join(top, 'away'));
    fs.renameSync(join(top, 'copy'), join(top, 'logs', name));
    expect(await ticksFor(hot[8])).toBeLessThanOrEqual(ticks);
    await expectPolled();
    expect(await ticksFor(cold[20])).toBeLessThanOrEqual(ROUND);
  });

  test.each(['symlinkSync', 'linkSync'])('a file that is written under another name is polled: %s', async (link) => {
    const { top, ticksFor } = await follow((at) => fs[link](write(join(at, 'real')), join(at, 'logs/a/hot/l.jsonl')));
    for (let i = 0; i < 3; i++) expect(await ticksFor(join(top, 'logs/a/hot/l.jsonl'), join(top, 'real'))).toBe(1);
    expect(inotifyWatches()).toBe(2);
  });

  test("a line is not lost behind more events than the kernel's queue holds", async () => {
    const { top, hot, ticksFor, expectPolled } = await follow();
    const fds = ['x', 'y'].map((name) => fs.openSync(join(top, 'logs/a/cold', name), 'a'));
    for (let i = 0; i < 20_000; i++) fs.writeSync(fds[i % 2], '.');
    for (const fd of fds) fs.closeSync(fd);
    expect(await ticksFor(hot[4])).toBe(1);
    await expectPolled();
  });

  test('watches are bounded, and go to the live folders', async () => {
    const { top, tick, ticksFor } = await follow((at) => {
      for (let i = 0; i < MAX_WATCHES + 20; i++) write(join(at, `logs/0/${i}/old.jsonl`), true);
    });
    expect(inotifyWatches()).toBe(MAX_WATCHES);
    await tick(ROUND + 10);
    expect(inotifyWatches()).toBe(MAX_WATCHES);
    expect(watch.mock.calls.map(([path]) => path)).toContain(join(top, 'logs/a/hot'));
    expect(await ticksFor(join(top, 'logs/0/99/old.jsonl'))).toBeLessThanOrEqual(ROUND);
  });

  test('none is left by a reload or a stop', async () => {
    const [first, second] = ['a', 'b'].map((name) => dirname(write(join(scratchFolder(), name, 'events.jsonl'))));
    const config = { discover: false, watch_processes: false, sources: [`native=${first}`, `native=${second}`] };
    const running = await startCollector({ config });
    expect(inotifyWatches()).toBe(2);
    config.sources = [`native=${scratchFolder()}`];
    await running.reload();
    expect(inotifyWatches()).toBe(0);
    config.sources = [`native=${first}`];
    await running.reload();
    expect(inotifyWatches()).toBe(1);
    await running.stop();
    expect(inotifyWatches()).toBe(0);
  });
});
