// A recorded transcript, cut once into fixed text and gaps, so that a copy costs no parsing.
import { readFileSync } from 'node:fs';
import type { Random } from '../support/random.ts';

export const USAGE_KEYS = ['calls', 'input', 'cache_write', 'cache_read', 'output', 'tool_calls'] as const;
export type Usage = Record<(typeof USAGE_KEYS)[number], number>;

export interface Copy {
  session: string;
  project: string;
  /** When its first row is written. */
  at: number;
  random: Random;
}

interface Row {
  type: string;
  sessionId?: string;
  timestamp?: string;
  message?: { id: string; content: string | { type: string }[]; usage?: Record<string, number> };
}

const ID = /(?:msg|req|toolu)_\w{20,}|[0-9a-f]{8}(?:-[0-9a-f]{4}){3}-[0-9a-f]{12}/;
const TIME = /\d{4}-\d\d-\d\dT[\d:.]{12}Z/;
const PROJECT = '/home/dev/shop';
const GAP = new RegExp(`(${ID.source}|${TIME.source}|${PROJECT})`);

/** Text is held one byte to a character, which is the quickest to join and to write. */
export const ENCODING = 'latin1';
const asBytes = (text: string): string => Buffer.from(text).toString(ENCODING);

const blocksOf = ({ message }: Row) => (Array.isArray(message?.content) ? message.content : []);

/** Worked out from the rows themselves, so that it does not depend on the code under test. */
function usageOf(rows: Row[]): Usage {
  const calls = new Map(rows.flatMap(({ message }) => (message?.usage ? [[message.id, message.usage]] : [])));
  const sum = (key: string): number => [...calls.values()].reduce((total, usage) => total + (usage[key] ?? 0), 0);
  return {
    calls: calls.size,
    input: sum('input_tokens'),
    cache_write: sum('cache_creation_input_tokens'),
    cache_read: sum('cache_read_input_tokens'),
    output: sum('output_tokens'),
    tool_calls: rows.flatMap(blocksOf).filter(({ type }) => type === 'tool_use').length,
  };
}

export class Template {
  readonly usage: Usage;
  readonly lines: number;
  readonly spanMs: number;
  private readonly start: number;
  private readonly session: string | undefined;
  /** Fixed text at even places, and what each gap held at odd ones. */
  private readonly parts: string[];

  constructor(fixture: string, rowCount?: number) {
    const text = readFileSync(new URL(`../../test/fixtures/claude-code/${fixture}.jsonl`, import.meta.url), 'utf8');
    const all: Row[] = text.split('\n').flatMap((line) => (line ? JSON.parse(line) : []));
    // A running total would be wrong in every copy but the first.
    const rows = all.filter(({ type }) => type !== 'cost-state').slice(0, rowCount);
    const times = rows.flatMap(({ timestamp }) => (timestamp ? Date.parse(timestamp) : []));
    this.usage = usageOf(rows);
    this.lines = rows.length;
    this.start = Math.min(...times);
    this.spanMs = Math.max(...times) - this.start;
    this.session = rows[0]?.sessionId;
    this.parts = asBytes(rows.map((row) => `${JSON.stringify(row)}\n`).join('')).split(GAP);
  }

  /** The transcript with fresh ids and times, in `ENCODING`. */
  render(copy: Copy): string {
    const filled = new Map<string, string>();
    const parts = this.parts.map((part, index) => {
      if (index % 2 === 0) return part;
      if (!filled.has(part)) filled.set(part, this.fill(part, copy));
      return filled.get(part);
    });
    return parts.join('');
  }

  private fill(gap: string, { session, project, at, random }: Copy): string {
    if (gap === this.session) return session;
    if (gap === PROJECT) return `/home/dev/${project}`;
    if (gap.includes(':')) return new Date(at + Date.parse(gap) - this.start).toISOString();
    return gap.includes('_') ? `${gap.slice(0, gap.indexOf('_'))}_01${random.hex(22)}` : random.uuid();
  }
}
