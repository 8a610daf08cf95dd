// A usage report as a table for a terminal, or as CSV.
import stringWidth from 'string-width';
import { clip } from '../kit/clip.ts';
import { counted, type Display, paint, printable, withCommas } from '../kit/terminal.ts';
import { AMOUNTS, type Key, type Query, type Report, type Row, type Sums, TIME_KEYS } from './report.ts';

const GAP = '  ';
const MAX_BAR = 30;
const MIN_BAR = 8;
/** Names are cut to this before any column is dropped. */
const SHORT_NAME = 20;
const EIGHTHS = ' ▏▎▍▌▋▊▉';
/** On a narrow terminal, columns go in this order. */
const EXPENDABLE = ['CACHE WRITE', 'CACHE READ', 'INPUT', 'OUTPUT', 'CALLS'];

interface Column {
  /** The heading, a cell for each row, and the total. */
  cells: string[];
  width: number;
  key?: Key;
}

function column(cells: string[], key?: Key): Column {
  return { cells, key, width: cells.reduce((widest, cell) => Math.max(widest, stringWidth(cell)), 0) };
}

/** Three digits, such as 1.23M. */
function compact(count: number): string {
  if (count < 1000) return String(Math.round(count));
  const rounded = Number(count.toPrecision(3));
  const power = Math.min(4, Math.floor(Math.log10(rounded) / 3));
  return `${(rounded / 1000 ** power).toPrecision(3)}${' kMBT'[power]}`;
}

function dollars({ cost_usd: usd, unpriced_calls: unpriced }: Sums): string {
  const [whole, cents] = usd.toFixed(2).split('.');
  if (usd === 0 && unpriced > 0) return '?';
  return `${usd > 0 && usd < 0.005 ? '<$0.01' : `$${withCommas(Number(whole))}.${cents}`}${unpriced > 0 ? '+' : ''}`;
}

function bar(share: number, width: number): string {
  const eighths = share > 0 ? Math.max(1, Math.round(share * width * 8)) : 0;
  return '█'.repeat(Math.floor(eighths / 8)) + EIGHTHS[eighths % 8];
}

const widthOf = (columns: Column[]): number => columns.reduce((sum, { width }) => sum + width + GAP.length, 0);

/** Long names give way first, then the token counts, and only then the bars and what is left of the names. */
function fitted(all: Column[], width: number): Column[] {
  let columns = all;
  const narrow = (canGive: (key: Key) => boolean, least: number, room: number): void => {
    while (widthOf(columns) > room) {
      const [widest] = columns.filter(({ key }) => key && canGive(key)).sort((a, b) => b.width - a.width);
      if (!widest || widest.width <= least) return;
      widest.width--;
    }
  };
  const isName = (key: Key): boolean => !TIME_KEYS.includes(key);
  const names = all.map((each) => each.width);
  narrow(isName, SHORT_NAME, width - MIN_BAR);
  for (const heading of EXPENDABLE) {
    if (widthOf(columns) > width - MIN_BAR) columns = columns.filter(({ cells }) => cells[0] !== heading);
  }
  // A dropped column may have left room for more of the names.
  for (const [i, each] of all.entries()) each.width = names[i] as number;
  narrow(isName, SHORT_NAME, width - MIN_BAR);
  narrow(isName, 4, width + GAP.length);
  narrow(() => true, 1, width + GAP.length);
  return columns;
}

function wrapped(text: string, width: number): string[] {
  const lines: string[] = [];
  for (const word of text.split(' ')) {
    const last = lines.at(-1);
    if (last !== undefined && last.length + word.length < width) lines[lines.length - 1] = `${last} ${word}`;
    else lines.push(word);
  }
  return lines;
}

function gridOf({ rows, total }: Report, by: readonly Key[], display: Display): string[] {
  const amounts = (heading: string, write: (sums: Sums) => string): Column =>
    column([heading, ...rows.map(write), write(total)]);
  const names = (key: Key, i: number): Column =>
    column([key.toUpperCase(), ...rows.map((row) => printable(row[key] ?? '-')), i === 0 ? 'Total' : ''], key);
  const all = [
    ...by.map(names),
    amounts('CALLS', ({ calls }) => withCommas(calls)),
    amounts('INPUT', ({ input }) => compact(input)),
    amounts('CACHE READ', ({ cache_read }) => compact(cache_read)),
    amounts('CACHE WRITE', ({ cache_write }) => compact(cache_write)),
    amounts('OUTPUT', ({ output }) => compact(output)),
    amounts('COST', dollars),
  ];
  const columns = fitted(all, display.width);
  const barWidth = Math.max(0, Math.min(MAX_BAR, display.width - widthOf(columns)));
  const sizeOf = (row: Row): number => (total.cost_usd > 0 ? row.cost_usd : row.calls);
  const largest = rows.reduce((most, row) => Math.max(most, sizeOf(row)), 0);
  return [undefined, ...rows, undefined].map((row, line) => {
    const cells = columns.map(({ cells, width, key }) => {
      const text = clip(cells[line] ?? '', width);
      const padding = ' '.repeat(Math.max(0, width - stringWidth(text)));
      return key ? text + padding : padding + text;
    });
    if (!row) return paint(cells.join(GAP), 'bold', display);
    return [...cells, barWidth > 0 ? bar(sizeOf(row) / largest, barWidth) : ''].join(GAP).trimEnd();
  });
}

export function table(report: Report, { by, since, until, calendar }: Query, display: Display): string {
  const { rows, total, earlierCalls } = report;
  const range = `${since ? `from ${since} ` : ''}${until ? `to ${until} ` : ''}(${calendar.zone})`;
  const notes = [rows.length > 0 ? `Usage ${range}.` : `No usage ${range}.`];
  if (earlierCalls > 0) notes.push(`Not shown: ${counted(earlierCalls, 'earlier call')}. --since goes further back.`);
  if (total.unpriced_calls > 0) {
    const calls = counted(total.unpriced_calls, 'unpriced call');
    notes.push(`Costs marked + or ? leave out ${calls}. Add prices under "models:" in the config.`);
  }
  const grid = rows.length > 0 ? [...gridOf(report, by, display), ''] : [];
  return `${[...grid, ...notes.flatMap((note) => wrapped(note, display.width))].join('\n')}\n`;
}

/** A spreadsheet runs a cell that starts with one of these, even in quotes, and some split cells at semicolons. */
const FORMULA_START = /(^|;)(?=[\s"]*[=+\-@＝＋－＠])/g;

function csvText(name: string): string {
  const text = printable(name).replace(FORMULA_START, "$1'");
  return /[",;]/.test(text) ? `"${text.replaceAll('"', '""')}"` : text;
}

/** There is no row of totals, so that a column can be summed. */
export function csv({ rows }: Report, by: readonly Key[]): string {
  const lines = rows.map((row) => [...by.map((key) => csvText(row[key] ?? '')), ...AMOUNTS.map((name) => row[name])]);
  return [[...by, ...AMOUNTS], ...lines].map((cells) => `${cells.join(',')}\n`).join('');
}
