// What is remembered of a log's events that have no id: a 48-bit hash of each, its *mark*, in the order read.
import { randomInt } from 'node:crypto';
import type { DecodedEvent } from '../../events/event.ts';
import { hash64 } from '../../events/hash.ts';
import type { KeyValueTable } from '../../fold/table.ts';

/**
 * All that goes into a mark. Free text, folders and branches are left out, so that redacting them changes none.
 * Checkpoints hold marks, so this must never change.
 */
const NAMES = ['type', 'agent', 'session', 'subagent', 'model', 'tool', 'call', 'park', 'request', 'outcome', 'state'];
const AMOUNTS = ['time', 'input', 'cache_read', 'cache_write', 'output', 'cost_usd', 'duration_seconds', 'used'];
const FIELDS = [...NAMES, ...AMOUNTS];

/** Exactly eight characters of base64, so a page grows by adding text. */
const MARK_BYTES = 6;
/** A list is saved in pages, so that a commit writes only the last one. */
const PAGE_MARKS = 256;
const MAX_PAGES = 2048;
const PREFIX = '\0marks\0';

export interface MarkList {
  /** The numbers of the oldest mark that is kept, and of the next to come. */
  first: number;
  count: number;
  /** The time up to which events were read whose marks are not kept. */
  unmarkedUntil: number;
}

interface Page {
  marks: string;
  /** The time of its latest event. */
  latest: number;
}

export function markOf(event: DecodedEvent): number {
  let text = '';
  for (const field of FIELDS) text += `${(event as Record<string, unknown>)[field] ?? ''}\n`;
  const [high, low] = hash64(text);
  return (high >>> 16) * 2 ** 32 + low;
}

export function isMarkKey(key: string): boolean {
  return key.startsWith(PREFIX);
}

const listKey = (id: number): string => `${PREFIX}${id}`;
const pageKey = (id: number, mark: number): string => `${listKey(id)}\0${Math.floor(mark / PAGE_MARKS)}`;

/** The lists lie in the table of cursors, so each is saved with its cursor. Cursors of one log share a list. */
export class Marks {
  private readonly users = new Map<number, number>();
  private readonly unused = new Set<number>();

  constructor(private readonly table: KeyValueTable<object>) {
    for (const key of table.keys()) {
      const id = isMarkKey(key) && Number(key.slice(PREFIX.length));
      if (id) this.unused.add(id);
    }
  }

  create(unmarkedUntil: number): number {
    const id = randomInt(1, 2 ** 48);
    this.table.set(listKey(id), { first: 0, count: 0, unmarkedUntil } satisfies MarkList);
    this.unused.add(id);
    return id;
  }

  list(id: number): MarkList {
    return this.table.get(listKey(id)) as MarkList;
  }

  add(id: number, events: readonly DecodedEvent[]): void {
    const list = { ...this.list(id) };
    // One wrong time in the future must not make every event until then an old one.
    const now = Date.now();
    for (let done = 0; done < events.length; ) {
      const part = events.slice(done, done + PAGE_MARKS - (list.count % PAGE_MARKS));
      const bytes = Buffer.allocUnsafe(part.length * MARK_BYTES);
      let { marks, latest } = this.page(id, list.count);
      for (const [i, event] of part.entries()) {
        bytes.writeUIntBE(markOf(event), i * MARK_BYTES, MARK_BYTES);
        latest = Math.max(latest, Math.min(event.time ?? 0, now));
      }
      this.table.set(pageKey(id, list.count), { marks: marks + bytes.toString('base64'), latest } satisfies Page);
      done += part.length;
      list.count += part.length;
    }
    for (; list.count - list.first > MAX_PAGES * PAGE_MARKS; list.first += PAGE_MARKS) {
      list.unmarkedUntil = Math.max(list.unmarkedUntil, this.page(id, list.first).latest);
      this.table.delete(pageKey(id, list.first));
    }
    this.table.set(listKey(id), list);
  }

  /** The marks from the list's first up to the one numbered `end`. */
  read(id: number, end: number): Float64Array {
    const { first } = this.list(id);
    const marks = new Float64Array(Math.max(0, end - first));
    for (let start = 0; start < marks.length; start += PAGE_MARKS) {
      const bytes = Buffer.from(this.page(id, first + start).marks, 'base64');
      const length = Math.min(PAGE_MARKS, marks.length - start);
      for (let i = 0; i < length; i++) marks[start + i] = bytes.readUIntBE(i * MARK_BYTES, MARK_BYTES);
    }
    return marks;
  }

  /** Counts the cursors that refer to a list. */
  addUser(id: number, change: 1 | -1): void {
    const users = (this.users.get(id) ?? 0) + change;
    if (users > 0) {
      this.users.set(id, users);
      this.unused.delete(id);
    } else {
      this.users.delete(id);
      this.unused.add(id);
    }
  }

  dropUnused(): void {
    for (const id of this.unused) {
      const { first, count } = this.list(id);
      for (let mark = first; mark < count; mark += PAGE_MARKS) this.table.delete(pageKey(id, mark));
      this.table.delete(listKey(id));
    }
    this.unused.clear();
  }

  private page(id: number, mark: number): Page {
    return (this.table.get(pageKey(id, mark)) as Page | undefined) ?? { marks: '', latest: 0 };
  }
}
