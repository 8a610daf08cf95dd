// An explanation as text for a terminal.
import { inWords } from '../../fold/evidence.ts';
import type { ExplainedSession, TimelineEntry } from '../../fold/explanation.ts';
import { STATUS_LOOKS } from '../../wall/appearance.ts';
import { placesOf } from '../../wall/describe.ts';
import { type Display, paint, printable, withCommas } from '../kit/terminal.ts';

function localTime(time: number | string): string {
  const date = new Date(time);
  const shifted = new Date(date.getTime() - date.getTimezoneOffset() * 60_000);
  return shifted.toISOString().slice(0, 19).replace('T', ' ');
}

function statusText({ status, stall_reason }: Pick<TimelineEntry, 'status' | 'stall_reason'>): string {
  return STATUS_LOOKS[status].title + (stall_reason ? ` (${stall_reason})` : '');
}

/** The last column is not padded. */
function table(rows: string[][]): string[] {
  const width = (column: number): number => Math.max(...rows.map((row) => row[column]?.length ?? 0));
  return rows.map((row) =>
    printable(`  ${row.map((cell, i) => (i < row.length - 1 ? cell.padEnd(width(i)) : cell)).join('  ')}`.trimEnd()),
  );
}

function timelineRow(entry: TimelineEntry, before?: TimelineEntry): string[] {
  const { context_tokens: tokens, context_ratio: ratio, cost_usd: cost } = entry;
  const share = ratio === undefined ? '' : ` (${Math.round(ratio * 100)}%)`;
  return [
    localTime(entry.at),
    before && statusText(before) === statusText(entry) ? '' : statusText(entry),
    tokens === undefined ? '' : `${withCommas(tokens)} tokens${share}`,
    cost === undefined ? '' : `$${cost.toFixed(2)}`,
  ];
}

function factsOf(session: ExplainedSession): string[][] {
  const { request, tool, park } = session;
  return Object.entries({
    Title: session.title,
    ...Object.fromEntries(placesOf(session)),
    Doing: request?.detail ?? tool?.detail ?? park?.detail,
    Resume: session.resume,
  }).flatMap(([name, value]) => (value === undefined ? [] : [[name, value]]));
}

export function report(session: ExplainedSession, looks: Display, at?: number): string {
  const { id, agent, project, status, inferred, why, timeline } = session;
  const heading = (text: string): string => `\n${paint(text, 'bold', looks)}`;
  const verdict = printable(statusText(session) + (inferred ? ', inferred' : ''));
  const evidence = why.evidence.map(({ text, age_seconds: age }) => [
    age === undefined ? '' : `${inWords(age * 1000)} ${at === undefined ? 'ago' : 'before'}`,
    text,
  ]);
  const lines = [
    `${paint(verdict, STATUS_LOOKS[status].colour, looks)}  ${printable(`${project}  ${agent}  ${id}`)}`,
    ...table([...(at === undefined ? [] : [['As of', localTime(at)]]), ...factsOf(session)]),
    heading('Why'),
    ...table([[`${why.summary} (Rule ${why.rule})`]]),
    heading('Evidence'),
    ...table(evidence),
    heading('What to do'),
    ...table([[why.next]]),
    heading('Timeline, in local time'),
    ...table(timeline.map((entry, i) => timelineRow(entry, timeline[i - 1]))),
  ];
  return `${lines.join('\n')}\n`;
}
