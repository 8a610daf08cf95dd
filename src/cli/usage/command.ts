import { UserError } from '../../base/errors.ts';
import { loadConfig } from '../../config/load.ts';
import { suggest } from '../../config/values.ts';
import { addDays, Calendar, parseDay } from '../kit/calendar.ts';
import { withHistory } from '../kit/history.ts';
import { printable, screenOf } from '../kit/terminal.ts';
import { csv, table } from './output.ts';
import { KEYS, type Key, type Query, usageReport } from './report.ts';

interface UsageFlags {
  since?: string;
  until?: string;
  timezone?: string;
  by?: string[];
  json?: boolean;
  csv?: boolean;
  config?: string;
  source?: string[];
}

const DEFAULT_DAYS = 30;

function keyOf(word: string): Key {
  const key = KEYS.find((each) => each === word.trim());
  if (!key) throw new UserError(`--by: unknown key "${printable(word)}". ${suggest(word, KEYS)}`);
  return key;
}

function queryOf({ by = ['day'], ...flags }: UsageFlags): Query {
  const calendar = new Calendar(flags.timezone);
  const until = flags.until === undefined ? undefined : parseDay('--until', flags.until);
  const recent = until === undefined ? addDays(calendar.dayOf(Date.now()), 1 - DEFAULT_DAYS) : undefined;
  const since = flags.since === undefined ? recent : parseDay('--since', flags.since);
  if (since && until && since > until) throw new UserError(`--since ${since} is after --until ${until}.`);
  return { by: [...new Set(by.flatMap((list) => list.split(',')).map(keyOf))], calendar, since, until };
}

/** JSON leaves these as they are, and a terminal may obey them. */
const escaped = (json: string): string =>
  json.replace(/[\p{Cc}\p{Bidi_Control}]/gu, (char) => `\\u${char.charCodeAt(0).toString(16).padStart(4, '0')}`);

export async function usageCommand(paths: string[], flags: UsageFlags): Promise<void> {
  if (flags.json && flags.csv) throw new UserError('Give --json or --csv, not both.');
  const query = queryOf(flags);
  const config = loadConfig(flags.config, { sources: flags.source });
  const report = await withHistory(paths, config, (history) => usageReport(history, query));
  const { rows, total } = report;
  if (flags.json) process.stdout.write(`${escaped(JSON.stringify({ rows, total }))}\n`);
  else process.stdout.write(flags.csv ? csv(report, query.by) : table(report, query, screenOf(process.stdout)));
}
