// An OpenCode database of 1 GB, and one of the same sessions with short tool results, which is under a tenth of that.
import { execFileSync } from 'node:child_process';
import { randomBytes } from 'node:crypto';
import { mkdirSync, readFileSync, statSync, utimesSync } from 'node:fs';
import { dirname, join } from 'node:path';
import { setTimeout as delay } from 'node:timers/promises';
import { DatabaseSync } from '@photostructure/sqlite';
import { pino } from 'pino';
import { FollowedDatabases } from '../../src/collector/sources/databases.ts';
import { defaultConfig } from '../../src/config/schema.ts';
import { ROOT, scratchHome } from './processes.ts';
import { percentile, type Result, whole } from './result.ts';
import { Served } from './served.ts';

const FIXTURES = join(ROOT, 'test/fixtures/recordings/opencode');
const SESSIONS = 2750;
const OUTPUT_BYTES = 42_000;
const POLLS = 200;
const DAY_MS = 86_400_000;

type Rows = Record<string, Record<string, string | number | null>[]>;

/** Copies of a recorded session under fresh ids, with each tool's output padded. */
function generate(outputBytes: number): { home: string; path: string; calls: number } {
  const home = scratchHome();
  const path = join(home, '.local/share/opencode/opencode.db');
  mkdirSync(dirname(path), { recursive: true });
  const { session, message, part }: Rows = JSON.parse(
    readFileSync(join(FIXTURES, 'long-turn/sqlite-rows.json'), 'utf8'),
  )['opencode.db'];
  const template = JSON.stringify({ session, message, part });
  const padding = `"output":"${randomBytes(outputBytes / 2).toString('hex')}`;
  const db = new DatabaseSync(path, { enableForeignKeyConstraints: false });
  db.exec(`PRAGMA synchronous = OFF; ${readFileSync(join(FIXTURES, 'schema.sql'), 'utf8')} BEGIN`);
  const inserts = Object.entries(JSON.parse(template) as Rows).map(([table, [row = {}]]) => {
    const columns = Object.keys(row);
    return [table, db.prepare(`INSERT INTO ${table} (${columns}) VALUES (${columns.map(() => '?')})`)] as const;
  });
  const shift = Date.now() - 30 * DAY_MS - Number(session?.[0]?.time_created);
  for (let copy = 0; copy < SESSIONS; copy++) {
    const renamed = template.replace(/\b(?:ses|msg|prt)_/g, `$&${copy.toString(36).padStart(4, '0')}`);
    const rows: Rows = JSON.parse(
      renamed.replace(/\b1\d{12}\b/g, (time) => String(Number(time) + shift + copy * 60_000)),
    );
    for (const [table, insert] of inserts) {
      for (const row of rows[table] ?? []) {
        if (typeof row.data === 'string') row.data = row.data.replace('"output":"', padding);
        insert.run(...Object.values(row));
      }
    }
  }
  db.exec('COMMIT; PRAGMA journal_mode = WAL; SELECT 1 FROM session LIMIT 1');
  // Or the collector's own saves would wait behind a gigabyte of unwritten pages.
  execFileSync('sync', [path]);
  return {
    home,
    path,
    calls: SESSIONS * (part ?? []).filter(({ data }) => String(data).includes('"step-finish"')).length,
  };
}

async function firstReading({ home, calls }: ReturnType<typeof generate>) {
  const served = new Served({ home });
  let seconds: number | undefined;
  const ready = served.ready().then((taken) => (seconds = taken));
  const scrapes: number[] = [];
  for (await served.url(); seconds === undefined; await Promise.race([delay(200), ready])) {
    const start = performance.now();
    await served.scrape();
    scrapes.push(performance.now() - start);
  }
  const counts = [...(await served.scrape()).matchAll(/^model_calls_total\{.*\} (\d+)/gm)];
  const megabytes = served.megabytes('VmHWM');
  await served.stop();
  const again = new Served({ home });
  await again.ready();
  await delay(1000);
  const followingMegabytes = again.megabytes('VmHWM');
  await again.stop();
  return {
    seconds,
    megabytes,
    followingMegabytes,
    scrapes,
    isExact: counts.reduce((sum, [, count]) => sum + Number(count), 0) === calls,
  };
}

async function polls({ home, path }: ReturnType<typeof generate>): Promise<{ still: number[]; touched: number[] }> {
  const runtime = { config: defaultConfig(), home, env: {}, log: pino({ enabled: false }), clock: Date.now };
  const source = new FollowedDatabases(runtime, new Map());
  await source.read(() => {});
  const timed = async (before?: () => void): Promise<number[]> => {
    const times: number[] = [];
    while (times.length < POLLS) {
      before?.();
      const start = performance.now();
      await source.poll();
      times.push(performance.now() - start);
    }
    return times;
  };
  const still = await timed();
  const touched = await timed(() => utimesSync(path, new Date(), new Date()));
  if (source.health().some(({ unreadable }) => unreadable > 0)) throw new Error('the database was unreadable');
  return { still, touched };
}

export async function database(): Promise<Result[]> {
  const [small, large] = [generate(0), generate(OUTPUT_BYTES)];
  const [smallSize, largeSize] = [small, large].map(({ path }) => statSync(path).size);
  if (Number(largeSize) < 1e9) throw new Error(`the database has only ${largeSize} bytes`);
  const against = `${whole(Number(smallSize) / 1e6)} MB of the same sessions`;
  const [before, after] = [await firstReading(small), await firstReading(large)];
  const { still, touched } = await polls(large);
  const poll = (what: string, times: number[]): Result => ({
    what: `Poll of a 1 GB OpenCode database, ${what}`,
    target: 'p95 < 5 ms',
    measured: `${percentile(times, 95).toFixed(2)} ms (median ${percentile(times, 50).toFixed(2)} ms)`,
    isMet: percentile(times, 95) < 5,
  });
  const isExact = before.isExact && after.isExact;
  return [
    poll('nothing written', still),
    poll('written but no new rows', touched),
    {
      what: 'First reading of it, `serve`',
      target: 'exact, ≤ 250 MB',
      measured: `${after.seconds.toFixed(1)} s, ${isExact ? 'exact' : 'not exact'}, ${whole(after.megabytes)} MB (${whole(before.megabytes)} MB for the small one)`,
      isMet: isExact && after.megabytes <= 250,
    },
    {
      what: 'Memory when following it, after a restart',
      target: `≤ 1.1 × that for ${against}`,
      measured: `${whole(after.followingMegabytes)} MB to ${whole(before.followingMegabytes)} MB`,
      isMet: after.followingMegabytes <= 1.1 * before.followingMegabytes,
    },
    {
      what: 'Scrape during its first reading',
      target: 'p95 < 150 ms',
      measured: `${whole(percentile(after.scrapes, 95))} ms (median ${whole(percentile(after.scrapes, 50))} ms)`,
      isMet: percentile(after.scrapes, 95) < 150,
    },
  ];
}
