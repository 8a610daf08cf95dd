import { table } from '../support/table.ts';
import { PAGERS } from './pagers.ts';
import { type Score, score } from './score.ts';
import { MINUTE, type Timeline } from './timeline.ts';

const minutes = (duration?: number): string => (duration === undefined ? '-' : `${(duration / MINUTE).toFixed(1)} min`);
const median = ({ delays }: Score): string => minutes(delays[Math.floor(delays.length / 2)]);
const isStall = ({ truth }: Timeline): boolean => truth.stuckAt !== undefined;

export function summary(title: string, timelines: readonly Timeline[]): string {
  const stalls = timelines.filter(isStall).length;
  const rows = PAGERS.map((pager) => {
    const result = score(pager, timelines);
    const { falsePages, missed, delays } = result;
    return [pager.name, `${falsePages.length}`, `${missed.length}`, median(result), minutes(delays.at(-1))];
  });
  const header = ['Pager', 'False pages', 'Missed stalls', 'Median time to detect', 'Longest'];
  return `${title}: ${timelines.length - stalls} healthy, ${stalls} stalled.\n\n${table(header, rows)}`;
}

function cell(result: Score): string {
  const { falsePages, missed, delays } = result;
  const parts = [
    falsePages.length > 0 && `${falsePages.length} false`,
    missed.length > 0 && `${missed.length} missed`,
    delays.length > 0 && median(result),
  ];
  return parts.filter(Boolean).join(', ') || 'quiet';
}

/** A row for each kind of case. A time is the median time to detect. */
export function byKind(title: string, timelines: readonly Timeline[]): string {
  const rows = [...new Set(timelines.map(({ kind }) => kind))].map((kind) => {
    const cases = timelines.filter((timeline) => timeline.kind === kind);
    return [kind, `${cases.length}`, ...PAGERS.map((pager) => cell(score(pager, cases)))];
  });
  return table([title, 'Cases', ...PAGERS.map(({ name }) => name)], rows);
}
