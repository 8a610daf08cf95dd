// Finding, opening and following OpenCode's database. The conformance suite checks its totals against the recordings.
import { spawnSync } from 'node:child_process';
import {
  chmodSync,
  chownSync,
  cpSync,
  mkdirSync,
  mkdtempSync,
  readdirSync,
  readFileSync,
  renameSync,
  rmSync,
  symlinkSync,
  writeFileSync,
} from 'node:fs';
import { tmpdir } from 'node:os';
import { dirname, join } from 'node:path';
import { fileURLToPath } from 'node:url';
import { describe, expect, onTestFinished, test } from 'vitest';
import { database } from '../../src/agents/opencode/database.ts';
import { DatabaseFile } from '../../src/collector/sources/databases.ts';
import { filesOf, loadEngine } from '../../src/ingest/database/open.ts';
import { Disturbed, readStep } from '../../src/ingest/database/read.ts';
import { databaseAt, write, writesOf } from '../fixtures/recordings/opencode/database.ts';
import { runCli, spawnCollector } from '../support/cli.ts';
import { startCollector } from '../support/collector.ts';
import { append, scratchFolder } from '../support/files.ts';
import { parseMetrics } from '../support/metrics.ts';
import { fixture } from '../support/recordings.ts';
import { replay } from '../support/replay.ts';
import { until } from '../support/until.ts';
import { ALICE, BOB, canBeOthers, fetchAs } from '../support/users.ts';
import {
  digests,
  message,
  part,
  reply,
  session,
  startWriter,
  T0,
  turn,
  usualPath,
} from './opencode-database-support.ts';

const oneTurn = (id: string) => [session(id), ...turn(id, `${id}-1`)];
const total = async (c, name = 'model_calls_total') => {
  await c.catchUp();
  return (await c.metrics()).sum(name, { agent: 'opencode' });
};
const unreadable = (c) => total(c, 'agent_exporter_unreadable_files');

describe('it is found', () => {
  test.each([
    ['in the usual folder', '.local/share/opencode/opencode.db', {}],
    ["under a channel's name", '.local/share/opencode/opencode-dev.db', {}],
    ['by XDG_DATA_HOME', 'data/opencode/opencode.db', { XDG_DATA_HOME: '~/data' }],
    ['by an absolute OPENCODE_DB', 'a b?#%/mine', { OPENCODE_DB: '~/a b?#%/mine' }],
    ['by a relative OPENCODE_DB', '.local/share/opencode/mine.db', { OPENCODE_DB: 'mine.db' }],
  ])('%s, though it appears later', async (_, path, variables) => {
    const home = scratchFolder();
    const env = Object.fromEntries(Object.entries(variables).map(([name, value]) => [name, value.replace('~', home)]));
    const c = await startCollector({ home, env });
    write(join(home, path), oneTurn('a'));
    await until(async () => expect((await c.metrics()).sum('model_calls_total')).toBe(1));
  });

  test.each(['', '/opencode.db', '/*'])('as the source FOLDER%s, and not with discovery off', async (rest) => {
    const [home, folder] = [scratchFolder(), scratchFolder()];
    write(usualPath(home), oneTurn('a'));
    await (await startWriter(join(folder, 'opencode.db'))).write(oneTurn('b'));
    const c = await startCollector({ home, config: { discover: false, sources: [`opencode=${folder}${rest}`] } });
    expect((await c.sessions()).map(({ id }) => id)).toEqual(['b']);
    expect(c.logs.filter(({ level }) => Number(level) >= 40)).toEqual([]);
  });

  test.runIf(canBeOthers)("in other users' homes, and each session is its owner's", async () => {
    const host = scratchFolder();
    chownSync(write(usualPath(join(host, 'alice')), oneTurn('a')), ALICE, ALICE);
    const c = await startCollector({ config: { homes: [join(host, '*')] } });
    chownSync(write(usualPath(join(host, '.new')), oneTurn('b')), BOB, BOB);
    renameSync(join(host, '.new'), join(host, 'bob'));
    expect(await total(c)).toBe(2);
    const { text } = await fetchAs(BOB, `${c.url}/api/v1/sessions`);
    expect(JSON.parse(text).sessions.map(({ id }) => id)).toEqual(['b']);
  });

  test('by replay, in a home, in its folder, as a file or among its companions, and read once', async () => {
    const home = scratchFolder();
    const path = usualPath(home);
    await (await startWriter(path)).write(oneTurn('a'));
    append(join(dirname(path), 'log/today.log'), 'INFO started\n');
    for (const given of [home, dirname(path), path, `${path}*`, [path, `${path}-wal`, `${path}-shm`, home]]) {
      const { sum, stats } = await replay(given);
      expect([sum('model_calls_total'), stats.lines, stats.badLines], String(given)).toEqual([1, 4, 0]);
    }
  });

  test("by replay under any name, while another program's in a glob is passed over", async () => {
    const folder = scratchFolder();
    expect((await replay(write(join(scratchFolder(), 'mine'), oneTurn('a')))).sum('model_calls_total')).toBe(1);
    await (await startWriter(join(folder, 'other.db'))).sql('DROP TABLE message');
    write(join(folder, 'opencode.db'), oneTurn('a'));
    expect((await replay(join(folder, '*.db'))).sum('model_calls_total')).toBe(1);
  });

  test('by doctor', async () => {
    const home = scratchFolder();
    write(usualPath(home), oneTurn('a'));
    const { stdout } = await runCli(['doctor', '--url', (await startCollector()).url], { home });
    expect(stdout).toContain('opencode in ~/.local/share/opencode: 1 file');
    expect(stdout).toContain('opencode: understood all 4 lines');
  });
});

describe('following it', () => {
  async function followed() {
    const home = scratchFolder();
    const writer = await startWriter(usualPath(home));
    await writer.write(oneTurn('a'));
    return { home, writer, c: await startCollector({ home }) };
  }

  test('reads only new rows, also after a restart', async () => {
    const { home, writer, c } = await followed();
    await writer.write(turn('a', 'a-2', T0 + 200));
    expect(await total(c, 'agent_exporter_lines_total')).toBe(8);
    await c.stop();
    await writer.write(turn('a', 'a-3', T0 + 300));
    const next = await startCollector({ home });
    expect([await total(next), await total(next, 'agent_exporter_lines_total')]).toEqual([3, 12]);
  });

  test('counts once after a crash', async () => {
    const home = scratchFolder();
    const writer = await startWriter(usualPath(home));
    const { start, end } = reply('a', 'r', 'p', T0 + 500);
    await writer.write([...oneTurn('a'), ...start]);
    const first = await spawnCollector([], { home });
    await first.metrics();
    await writer.write(end());
    await until(async () => expect((await first.sessions())[0].status).toBe('idle'));
    first.child.kill('SIGKILL');
    await first.finished;
    const { sum } = await (await spawnCollector([], { home })).metrics();
    expect([sum('model_calls_total'), sum('agent_turns_total')]).toEqual([2, 2]);
  });

  test('misses nothing when deleted rows give their rowids to new ones', async () => {
    const { writer, c } = await followed();
    await writer.write([...oneTurn('b'), ...reply('b', 'open', 'p', T0 + 500).start]);
    expect(await total(c)).toBe(2);
    await writer.sql("DELETE FROM part WHERE session_id = 'b'; DELETE FROM message WHERE session_id = 'b'");
    await writer.write([...oneTurn('c'), ...oneTurn('d')]);
    expect([await total(c), await total(c, 'agent_turns_total')]).toEqual([4, 5]);
    expect((await c.session('b')).status).toBe('idle');
  });

  test('reads a database that replaces it, and counts what both hold once', async () => {
    const { home, writer, c } = await followed();
    await writer.exit();
    renameSync(write(join(home, 'other'), [...oneTurn('b'), ...oneTurn('a')]), usualPath(home));
    expect([await total(c), await total(c, 'agent_turns_total')]).toEqual([2, 2]);
    rmSync(usualPath(home));
    expect(await unreadable(c)).toBe(0);
  });

  test('never holds up a checkpoint or a clean exit', async () => {
    const { home, writer, c } = await followed();
    await writer.write(reply('a', 'r', 'p', T0 + 500).start);
    await c.catchUp();
    expect(await writer.sql('PRAGMA wal_checkpoint(TRUNCATE)')).toMatchObject({ busy: 0, log: 0 });
    expect([await total(c), await unreadable(c)]).toEqual([1, 0]);
    await writer.exit();
    await c.catchUp();
    expect(Object.keys(digests(usualPath(home)))).toEqual(['opencode.db']);
  });

  test('lets other work run during a large first reading', async () => {
    const writes = Array.from({ length: 2000 }, (_, i) => oneTurn(`s${i}`)).flat();
    const path = write(usualPath(scratchFolder()), writes);
    const order: string[] = [];
    await new DatabaseFile(path, 'opencode').read(() => {
      order.push('batch');
      setImmediate(() => order.push('other'));
    });
    expect(order.slice(0, 3)).toEqual(['batch', 'other', 'batch']);
  });

  test("gives a session's title, after a rename and a restart too, but not its placeholder", async () => {
    const home = scratchFolder();
    write(usualPath(home), [
      session('a', T0, { title: 'New session - 2026-05-04T10:00:00.000Z' }),
      ...turn('a', 'a-1'),
    ]);
    const first = await startCollector({ home });
    const { title, resume } = await first.session('a');
    expect([title, resume]).toEqual([undefined, 'cd /home/dev/shop && opencode --session a']);
    write(usualPath(home), [session('a', T0, { title: 'Fix the cart' })]);
    expect((await first.session('a')).title).toBe('Fix the cart');
    await first.stop();
    expect((await (await startCollector({ home })).session('a')).title).toBe('Fix the cart');
  });

  test('keeps none of its text', async () => {
    const home = scratchFolder();
    const marked = (_, value) => (typeof value === 'string' && value.includes(' ') ? `zqcanary ${value}` : value);
    for (const name of ['db-finished', 'db-approval-waiting', 'question-waiting']) {
      const writes = writesOf(fixture(`recordings/opencode/${name}`));
      for (const { row } of writes) {
        if (row.data) row.data = JSON.stringify(JSON.parse(String(row.data), marked));
        else row.title = 'zqcanary';
      }
      write(usualPath(home), writes);
    }
    const broken = part('a', 'a-1-reply', 'broken', T0, {});
    write(usualPath(home), [...oneTurn('a'), { ...broken, row: { ...broken.row, data: '{zqcanary' } }]);
    const c = await startCollector({ home });
    const metrics = await c.metrics();
    await c.stop();
    expect([metrics.sum('model_calls_total'), metrics.sum('agent_exporter_bad_lines_total')]).toEqual([8, 1]);
    const state = readFileSync(join(c.stateDir, 'checkpoint'), 'latin1');
    expect(state + metrics.text + JSON.stringify(c.logs)).not.toContain('zqcanary');
  });
});

describe('what cannot be read shows', () => {
  test.each([
    ['a missing column', 'ALTER TABLE part RENAME COLUMN data TO body', 'no such column: data'],
    ['a missing table', 'ALTER TABLE message RENAME TO messages', 'no such table: message'],
    [
      'sessions in a newer table',
      "INSERT INTO session_message VALUES ('m', 'new', 'assistant', 1, 1, 1, '{}')",
      'layout',
    ],
  ])('%s', async (_, change, cause) => {
    const home = scratchFolder();
    await (await startWriter(usualPath(home))).sql(change);
    const c = await startCollector({ home });
    expect(await unreadable(c)).toBe(1);
    expect(JSON.stringify(c.logs)).toContain(cause);
    await expect(replay(usualPath(home))).rejects.toThrow(cause);
    expect((await runCli(['doctor', '--url', c.url], { home })).stdout.replace(/\s+/g, ' ')).toContain(cause);
  });

  test('a file that is no database, until it is one', async () => {
    const home = scratchFolder();
    append(usualPath(home), 'not a database '.repeat(100));
    const c = await startCollector({ home });
    expect(await unreadable(c)).toBe(1);
    renameSync(write(join(home, 'other'), oneTurn('a')), usualPath(home));
    expect([await unreadable(c), await total(c)]).toEqual([0, 1]);
  });

  test('rows of another shape', async () => {
    const path = write(usualPath(scratchFolder()), [...oneTurn('a'), message('a', 'm', T0, { kind: 'reply' })]);
    const { stats, sum } = await replay(path);
    expect([stats.unknownRecords, sum('agent_exporter_missed_records_total')]).toEqual([1, 1]);
  });

  test('a lost record of usage, but not a new kind of part', async () => {
    const missed = async (id: string) => {
      const renamed = part('a', 'a-1-reply', id, T0 + 105, { type: 'novelty' });
      const { sum } = await replay(write(usualPath(scratchFolder()), [...oneTurn('a'), renamed]));
      return sum('agent_exporter_missed_records_total');
    };
    expect([await missed('a-1-reply-finish'), await missed('extra')]).toEqual([1, 0]);
  });
});

/** The built command with its dependencies, in a folder that every user can read. */
function installed(withEngine: boolean) {
  const root = fileURLToPath(new URL('../..', import.meta.url));
  const folder = mkdtempSync(join(tmpdir(), 'installed-'));
  onTestFinished(() => rmSync(folder, { recursive: true }));
  chmodSync(folder, 0o755);
  for (const name of ['dist', 'package.json']) cpSync(join(root, name), join(folder, name), { recursive: true });
  const { dependencies } = JSON.parse(readFileSync(join(root, 'package.json'), 'utf8'));
  const built = `@photostructure/sqlite/prebuilds/${process.platform}-${process.arch}`;
  const engine = ['node-gyp-build', built, '@photostructure/sqlite/dist', '@photostructure/sqlite/package.json'];
  for (const name of [...Object.keys(dependencies), ...(withEngine ? engine : [])]) {
    cpSync(join(root, 'node_modules', name), join(folder, 'node_modules', name), { recursive: true });
  }
  const run = (args: string[], uid?: number) =>
    spawnSync(process.execPath, [join(folder, 'dist/cli/main.js'), ...args], {
      uid,
      gid: uid,
      cwd: folder,
      env: { HOME: folder },
      encoding: 'utf8',
    });
  return { folder, run };
}

test('without the engine, everything else works and a database says what is missing', () => {
  const { folder, run } = installed(false);
  cpSync(fixture('samples/opencode/run.jsonl'), join(folder, 'run.jsonl'));
  expect(run(['replay', 'run.jsonl']).status).toBe(0);
  expect(run(['replay', write(usualPath(folder), oneTurn('a'))]).stderr).toContain(
    '@photostructure/sqlite, is not installed',
  );
});

describe('its files stay as they are', () => {
  /** Each leaves two calls in the database. */
  const WRITERS = {
    'a live writer': async (path: string) => {
      const writer = await startWriter(path);
      await writer.write([...oneTurn('a'), ...oneTurn('b')]);
      return writer;
    },
    'a killed writer': async (path: string) => (await WRITERS['a live writer'](path)).kill(),
    'a clean exit': async (path: string) => (await WRITERS['a live writer'](path)).exit(),
    'a copy with no index': (path: string) => databaseAt(fixture('recordings/opencode/db-killed'), dirname(path)),
    'an empty log': async (path: string) => {
      await WRITERS['a clean exit'](path);
      writeFileSync(`${path}-wal`, '');
    },
  };

  test.each(Object.entries(WRITERS))('after %s, also when it is reached by a link', async (_, prepare) => {
    const path = usualPath(scratchFolder());
    await prepare(path);
    const before = digests(path);
    const link = join(scratchFolder(), 'opencode.db');
    symlinkSync(path, link);
    expect((await replay(link)).sum('model_calls_total')).toBe(2);
    expect(digests(path)).toEqual(before);
  });

  test.runIf(canBeOthers)('when the writer exits just as another user opens it', async () => {
    const folder = mkdtempSync(join(tmpdir(), 'open-to-all-'));
    onTestFinished(() => rmSync(folder, { recursive: true }));
    chmodSync(folder, 0o777);
    const path = join(folder, 'opencode.db');
    const writer = await WRITERS['a live writer'](path);
    const [real, files] = [await loadEngine(), filesOf(path)];
    await writer.exit();
    // The companions are there for the check of permissions, and gone when SQLite looks.
    for (const suffix of ['-wal', '-shm']) writeFileSync(path + suffix, 'x');
    const DatabaseSync = new Proxy(real.DatabaseSync, {
      construct(target, args) {
        for (const suffix of ['-wal', '-shm']) rmSync(path + suffix);
        return Reflect.construct(target, args);
      },
    });
    process.seteuid(BOB);
    try {
      expect(() => readStep({ ...real, DatabaseSync }, database, files, database.start(), 0)).toThrow(Disturbed);
    } finally {
      process.seteuid(0);
    }
    expect(readdirSync(folder)).toEqual(['opencode.db']);
  });

  test.runIf(canBeOthers)(
    'for another user, whether or not the folder is open to them',
    { timeout: 120_000 },
    async () => {
      const { folder, run } = installed(true);
      for (const [name, prepare] of Object.entries(WRITERS)) {
        const path = join(folder, name, 'opencode.db');
        mkdirSync(dirname(path));
        await prepare(path);
        for (const file of readdirSync(dirname(path))) chmodSync(join(dirname(path), file), 0o644);
        const before = digests(path);
        for (const mode of [0o555, 0o777]) {
          chmodSync(dirname(path), mode);
          const { stdout, stderr } = run(['replay', dirname(path)], BOB);
          expect([stderr, parseMetrics(stdout).sum('model_calls_total')], name).toEqual(['', 2]);
          expect(digests(path), name).toEqual(before);
        }
      }
    },
  );
});
