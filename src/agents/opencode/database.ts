// OpenCode's SQLite database, which is all that its terminal UI writes. The `event` table looks like a log to follow,
// but migrations have emptied it and older sessions are not in it. So new messages are found by their rowid, and a reply
// is read again until it is complete, since its rows change in place.

import { isAbsolute, join } from 'node:path';
import type { Database, Reading, Row } from '../kit/database.ts';
import { pushBounded } from '../kit/decoding.ts';
import { asName } from '../kit/json.ts';
import { dataOf, type Following, type OpenReply, readReply, type Step } from './replies.ts';
import { titleIn } from './sessions.ts';

type Mark = [rowid: number, id: string];

interface Cursor extends Following {
  /** Messages that have been read, the newest last. SQLite uses rowids again once the newest rows are deleted. */
  marks: Mark[];
  open: OpenReply[];
}

const MAX_OPEN = 200;
const PAGE = 8;
const MESSAGE = 'SELECT rowid, id, session_id, data FROM message';
const NAMES = /^opencode(?:-[\w.-]+)?\.db$/;

/** Throws if a table or column is missing, even where there are no rows to ask it of. */
function requireSchema({ rows }: Reading): void {
  rows(`${MESSAGE} LIMIT 0`);
  rows('SELECT id, message_id, time_updated, data FROM part LIMIT 0');
  rows('SELECT parent_id, directory, permission, time_created FROM session LIMIT 0');
}

/** OpenCode is moving its messages to `session_message`. A session that is only there would go unseen. */
function hasUnreadSessions({ first }: Reading): boolean {
  if (!first("SELECT 1 FROM sqlite_master WHERE name = 'session_message'")) return false;
  const newest = 'SELECT session_id, type FROM session_message ORDER BY rowid DESC LIMIT 20';
  const isElsewhere = 'EXISTS (SELECT 1 FROM message WHERE message.session_id = newest.session_id)';
  return first(`SELECT 1 FROM (${newest}) AS newest WHERE type = 'assistant' AND NOT ${isElsewhere}`) !== undefined;
}

/** Keeps one mark for each power of two of distance, so that a deletion costs a reading in proportion to its size. */
function thinned(marks: Mark[]): Mark[] {
  const [newest = 0] = marks.at(-1) ?? [];
  const levels = marks.map(([rowid]) => Math.clz32(newest - rowid));
  return marks.filter((_, i) => levels[i] !== levels[i - 1]);
}

function readOpenReplies(step: Step, cursor: Cursor): void {
  cursor.open = cursor.open.filter((reply) => {
    const row = step.reading.first(`${MESSAGE} WHERE id = ?`, reply.id);
    let isOpen = false;
    step.reading.decode(false, row?.rowid, () => {
      isOpen = readReply(step, reply, row && dataOf(row));
      return true;
    });
    return isOpen;
  });
}

function readMessage(step: Step, cursor: Cursor, row: Row): void {
  const reply: OpenReply = { id: String(row.id), session: String(row.session_id) };
  cursor.marks = thinned([...cursor.marks, [Number(row.rowid), reply.id]]);
  if (cursor.open.some(({ id }) => id === reply.id)) return;
  step.reading.decode(true, row.rowid, () => {
    const info = dataOf(row);
    step.reading.expect('turns', info.role === 'assistant' || info.role === 'user');
    if (info.role !== 'assistant') return info.role === 'user';
    if (readReply(step, reply, info)) pushBounded(cursor.open, reply, MAX_OPEN);
    return true;
  });
}

/** Returns whether it stopped before the last. */
function readNewMessages(step: Step, cursor: Cursor): boolean {
  const { reading } = step;
  const isThere = ([rowid, id]: Mark): boolean =>
    reading.first('SELECT 1 FROM message WHERE rowid = ? AND id = ?', rowid, id) !== undefined;
  // A row that is still in its place came before every new one. With none, this is another database.
  cursor.marks.length = cursor.marks.findLastIndex(isThere) + 1;
  do {
    const page = reading.rows(`${MESSAGE} WHERE rowid > ? ORDER BY rowid LIMIT ${PAGE}`, cursor.marks.at(-1)?.[0] ?? 0);
    for (const row of page) readMessage(step, cursor, row);
    if (page.length < PAGE) return false;
  } while (!reading.isOutOfTime());
  return true;
}

export const database: Database<Cursor> = {
  names: NAMES,
  places(userHome, env) {
    const usual = join(userHome, '.local', 'share', 'opencode');
    const moved = env.XDG_DATA_HOME ? join(env.XDG_DATA_HOME, 'opencode') : usual;
    const named = env.OPENCODE_DB === ':memory:' ? undefined : asName(env.OPENCODE_DB);
    const files = named === undefined ? [] : [isAbsolute(named) ? named : join(moved, named)];
    return { folders: [...new Set([usual, moved])], files };
  },
  titleOf: ({ first }, session) => titleIn(first('SELECT title FROM session WHERE id = ?', session)),
  start: () => ({ marks: [], open: [], sessions: [] }),
  read(reading, cursor) {
    requireSchema(reading);
    const step: Step = { reading, following: cursor };
    readOpenReplies(step, cursor);
    const hasMore = readNewMessages(step, cursor);
    const fault = hasUnreadSessions(reading) ? 'its newest sessions are in a layout that is not known' : undefined;
    return { hasMore, dueAt: step.dueAt, fault };
  },
};
