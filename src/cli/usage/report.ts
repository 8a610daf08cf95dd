// Sums the fold's dated usage into rows. Names come from the sessions, so no limit on labels turns one into `other`.

import { newState } from '../../collector/new-state.ts';
import { foldHistory, type History } from '../../collector/replay/history.ts';
import { memoize } from '../../events/hash.ts';
import { TOKEN_TYPES } from '../../fold/dedupe/amounts.ts';
import { labelValue, UNKNOWN } from '../../fold/labels.ts';
import type { FleetState, UsageChange } from '../../fold/state.ts';
import { NO_TALLY } from '../../fold/totals.ts';
import { type Calendar, mondayOf } from '../kit/calendar.ts';

const weekOf = memoize(mondayOf);
const modelOf = memoize(labelValue);

const READERS = {
  day: (_change, day) => day,
  week: (_change, day) => weekOf(day),
  month: (_change, day) => day.slice(0, 7),
  user: ({ session }, _day, state) => state.settings.owners.of(session)[0],
  team: ({ session }, _day, state) => state.settings.owners.of(session)[1],
  project: ({ session }) => session.project ?? UNKNOWN,
  branch: ({ session }) => session.branch,
  agent: ({ session }) => session.agent,
  model: ({ model }) => modelOf(model),
  session: ({ session }) => session.id,
} satisfies Record<string, (change: UsageChange, day: string, state: FleetState) => string | undefined>;

export type Key = keyof typeof READERS;
export const KEYS = Object.keys(READERS) as Key[];
export const TIME_KEYS: readonly Key[] = ['day', 'week', 'month'];
export const AMOUNTS = ['calls', ...TOKEN_TYPES, 'cost_usd', 'unpriced_calls'] as const;

export type Sums = Record<(typeof AMOUNTS)[number], number>;
/** A key that a session has no value for is null. */
export type Row = Partial<Record<Key, string | null>> & Sums;

export interface Query {
  by: readonly Key[];
  calendar: Calendar;
  /** The first and the last day to count. */
  since?: string;
  until?: string;
}

export interface Report {
  rows: Row[];
  total: Sums;
  /** How many calls were made before `since`. */
  earlierCalls: number;
}

const noSums = (): Sums => Object.fromEntries(AMOUNTS.map((name) => [name, 0])) as Sums;
const compare = (a: string, b: string): number => Number(a > b) - Number(a < b);

/** In order of time, and then the dearest first. */
function sorted(rows: Row[], by: readonly Key[]): Row[] {
  const times = TIME_KEYS.filter((key) => by.includes(key));
  const byKeys = (keys: readonly Key[], a: Row, b: Row): number =>
    keys.reduce((order, key) => order || compare(a[key] ?? '', b[key] ?? ''), 0);
  return rows.sort((a, b) => byKeys(times, a, b) || b.cost_usd - a.cost_usd || byKeys(by, a, b));
}

export async function usageReport(history: History, { by, calendar, since, until }: Query): Promise<Report> {
  const state = newState({ ...history.config, details: false });
  const rows = new Map<string, Row>();
  let earlierCalls = 0;
  state.tally = NO_TALLY;
  state.onUsage = (change): void => {
    const { added, unpricedCalls } = change;
    const day = calendar.dayOf(change.time);
    if (since !== undefined && day < since) earlierCalls += added.calls;
    if (day < (since ?? day) || day > (until ?? day)) return;
    const names = by.map((key) => READERS[key](change, day, state) || null);
    const id = JSON.stringify(names);
    let row = rows.get(id);
    if (!row) {
      row = { ...Object.fromEntries(by.map((key, i) => [key, names[i]])), ...noSums() };
      rows.set(id, row);
    }
    row.calls += added.calls;
    for (const type of TOKEN_TYPES) row[type] += added[type];
    row.cost_usd += added.cost;
    row.unpriced_calls += unpricedCalls;
  };
  await foldHistory(state, history);

  const used = [...rows.values()].filter((row) => AMOUNTS.some((name) => row[name] > 0));
  const total = noSums();
  for (const row of used) for (const name of AMOUNTS) total[name] += row[name];
  // Sums of fractions end in noise, which would differ with the order of the files.
  for (const sums of [...used, total]) sums.cost_usd = Number(sums.cost_usd.toFixed(10));
  return { rows: sorted(used, by), total, earlierCalls };
}
