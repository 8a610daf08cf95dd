import * as z from 'zod';
import { parseDuration } from '../base/duration.ts';
import { userName } from './owners.ts';
import { section } from './values.ts';

const CALENDAR_PERIODS = ['day', 'week', 'month'] as const;
export type CalendarPeriod = (typeof CALENDAR_PERIODS)[number];

const NOT_A_PERIOD = { error: 'expected day, week, month, or a duration from 5m to 366d, such as 30d.' };
const NOT_A_ZONE = { error: 'expected a time zone such as UTC or Europe/Berlin.' };

function isPeriod(text: string): boolean {
  const length = parseDuration(text) ?? 0;
  return CALENDAR_PERIODS.some((name) => name === text) || (length >= 300_000 && length <= 366 * 86_400_000);
}

function isZone(timeZone: string): boolean {
  try {
    return Boolean(new Intl.DateTimeFormat('en', { timeZone }));
  } catch {
    return false;
  }
}

const value = z.string({ error: "expected a label's value as text. Put quotes around a number." }).min(1).optional();

const budget = section({
  match: section({
    user: userName.optional(),
    team: value,
    project: value,
    agent: value,
    model: value,
    instance: value,
    job: value,
  }).prefault({}),
  usd: z.number({ error: 'expected an amount of US dollars above zero, such as 500.' }).positive(),
  period: z.string(NOT_A_PERIOD).refine(isPeriod, NOT_A_PERIOD).default('month'),
});

export type Budget = z.output<typeof budget>;

export const budgets = z
  .array(budget, { error: 'expected a list, such as [{match: {team: payments}, usd: 500, period: month}].' })
  .default(() => []);

export const timeZone = z.string(NOT_A_ZONE).refine(isZone, NOT_A_ZONE);
