// Rows as OpenCode writes them, and a writer in a process of its own, since SQLite's locks work between processes.
import { spawn } from 'node:child_process';
import { createHash } from 'node:crypto';
import { once } from 'node:events';
import { mkdirSync, readdirSync, readFileSync } from 'node:fs';
import { createRequire } from 'node:module';
import { dirname, join } from 'node:path';
import { createInterface } from 'node:readline';
import { onTestFinished } from 'vitest';
import { SCHEMA, upsertOf } from '../fixtures/recordings/opencode/database.ts';

export const T0 = Date.now() - 60_000;
export const usualPath = (home: string) => join(home, '.local/share/opencode/opencode.db');
export const TOKENS = { input: 10, output: 5, reasoning: 0, cache: { read: 0, write: 0 } };

export const session = (id: string, at = T0, more = {}) => ({
  table: 'session',
  row: {
    id,
    project_id: 'p',
    slug: 's',
    directory: '/home/dev/shop',
    title: 'A title',
    version: '1',
    time_created: at,
    time_updated: at,
    ...more,
  },
});

export const message = (session_id: string, id: string, at: number, data: object) => ({
  table: 'message',
  row: { id, session_id, time_created: at, time_updated: at, data: JSON.stringify({ time: { created: at }, ...data }) },
});

export const part = (session_id: string, message_id: string, id: string, at: number, data: object) => ({
  table: 'part',
  row: { id, message_id, session_id, time_created: at, time_updated: at, data: JSON.stringify(data) },
});

export const prompt = (s: string, id: string, at: number) => message(s, id, at, { role: 'user' });

/** An assistant message that is under way, with helpers for what may follow. */
export function reply(s: string, id: string, parentID: string, at: number, more = {}) {
  const info = { role: 'assistant', parentID, modelID: 'shop-large', ...more };
  return {
    start: [message(s, id, at, info), part(s, id, `${id}-start`, at, { type: 'step-start' })],
    tool: (tool: string, state: object, time = at + 1) =>
      part(s, id, `${id}-${tool}`, time, { type: 'tool', tool, callID: `${id}-${tool}`, state }),
    end: (finish = 'stop', completed = at + 10) => [
      part(s, id, `${id}-finish`, completed, { type: 'step-finish', tokens: TOKENS, cost: 0.5 }),
      message(s, id, at, { ...info, finish, time: { created: at, completed } }),
    ],
  };
}

/** A whole turn of one call. */
export function turn(s: string, id: string, at = T0 + 100) {
  const { start, end } = reply(s, `${id}-reply`, id, at + 1);
  return [prompt(s, id, at), ...start, ...end()];
}

/** Every file of the database's folder, by name. */
export const digests = (path: string) =>
  Object.fromEntries(
    readdirSync(dirname(path)).map((name) => [
      name,
      createHash('sha1')
        .update(readFileSync(join(dirname(path), name)))
        .digest('hex'),
    ]),
  );

const WRITER = `
const db = new (require(process.argv[1]).DatabaseSync)(process.argv[2], { enableForeignKeyConstraints: false, timeout: 0 });
require('node:readline').createInterface(process.stdin).on('close', () => db.close()).on('line', (line) => {
  const sql = JSON.parse(line);
  console.log(JSON.stringify((/^[^;]*$/.test(sql) ? db.prepare(sql).get() : db.exec(sql)) ?? null));
});`;

/** It has no patience with locks, and dies of the first that it meets. */
export async function startWriter(path: string) {
  mkdirSync(dirname(path), { recursive: true });
  const engine = createRequire(import.meta.url).resolve('@photostructure/sqlite');
  const child = spawn(process.execPath, ['-e', WRITER, engine, path], { stdio: ['pipe', 'pipe', 'inherit'] });
  onTestFinished(() => void child.kill('SIGKILL'));
  const answers = createInterface(child.stdout)[Symbol.asyncIterator]();
  const sql = async (statement: string) => {
    child.stdin.write(`${JSON.stringify(statement)}\n`);
    return JSON.parse((await answers.next()).value);
  };
  await sql('PRAGMA journal_mode = WAL; PRAGMA synchronous = OFF');
  await sql(`BEGIN; ${SCHEMA} COMMIT`);
  const stopped = (stop: () => void) => async () => {
    stop();
    await once(child, 'exit');
  };
  return {
    sql,
    async write(writes) {
      for (const each of writes) await sql(upsertOf(each));
    },
    exit: stopped(() => child.stdin.end()),
    kill: stopped(() => child.kill('SIGKILL')),
  };
}
