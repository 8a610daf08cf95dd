// A run as Markdown. The manual and the README quote these parts.
import { table } from '../support/table.ts';
import { casesOf, LIMITS } from './limits.ts';
import { ALERTS, type Pager, TIMERS } from './pagers.ts';
import { everyCaseOf, type Run, silencesOf, timelinesOf } from './run.ts';
import { type Mistake, mistakesOf, type Result } from './score.ts';
import { MINUTE } from './timeline.ts';

type Results = readonly Result[];

const count = ({ length }: Results): string => length.toLocaleString('en');
const minutes = (duration?: number): string => (duration === undefined ? '-' : `${(duration / MINUTE).toFixed(1)} min`);
const median = (sorted: number[]): string => minutes(sorted[Math.floor(sorted.length / 2)]);

const stalls = (results: Results): Results => results.filter(({ need }) => need === 'stall');
const waits = (results: Results): Results => results.filter(({ need }) => need === 'wait');
const missedBy = (pager: Pager, results: Results): Results => stalls(results).filter(({ told }) => !told.has(pager));
const unheard = (results: Results): Results => stalls(results).filter((each) => mistakesOf(each).includes('no alert'));

function falseFrom(pagers: Pager[], results: Results): Results {
  return results.filter(({ falseAlarms }) => pagers.some((pager) => falseAlarms.has(pager)));
}

function delaysOf(pager: Pager, results: Results): number[] {
  return results.flatMap(({ told }) => told.get(pager) ?? []).sort((a, b) => a - b);
}

const falsePages = (results: Results): Results => falseFrom(['AgentStalled'], results);
const falseWarnings = (results: Results): Results => falseFrom(['AgentNeedsInput', 'AgentNoProgress'], results);

export function headline(run: Run): string {
  const all = everyCaseOf(run);
  const missed = missedBy('AgentStalled', all);
  return [
    `In ${count(all)} cases, known limits included, \`AgentStalled\` gives **${count(falsePages(all))} false pages and misses ${count(missed)} of ${count(stalls(all))} stalls**.`,
    `Of those missed, ${missed.length - unheard(all).length} raise another alert and ${count(unheard(all))} raise none. Those other alerts are false in ${count(falseWarnings(all))} cases.`,
    `${count(silencesOf(run))} of the cases come from published sessions, model-labelled and chosen failures-first. The set is made to be hard: these are not error rates.`,
  ].join('\n');
}

export function bySet(run: Run): string {
  const sets: [string, Results][] = [
    ['Recorded', run.recorded],
    ['Written', run.written],
    ['Generated', run.generated],
    ['Real silences that files can decide', run.decidable],
    ['Real silences that they cannot', run.undecidable],
    ['All', everyCaseOf(run)],
  ];
  const columns: Record<string, (results: Results) => Results> = {
    Cases: (results) => results,
    Stalls: stalls,
    'False pages': falsePages,
    'Missed stalls': (results) => missedBy('AgentStalled', results),
    'Of those, with no alert': unheard,
    'Other false alerts': falseWarnings,
  };
  const rows = sets.map(([name, results]) => [name, ...Object.values(columns).map((pick) => count(pick(results)))]);
  const long = waits(everyCaseOf(run));
  const told = long.filter((result) => result.told.has('AgentNeedsInput'));
  return [
    table(['Set', ...Object.keys(columns)], rows),
    `\`AgentNeedsInput\` tells of ${count(told)} of the ${count(long)} waits for a person.`,
  ].join('\n\n');
}

export function againstTimers(run: Run): string {
  const results = timelinesOf(run);
  const rows = (['AgentStalled', ...TIMERS] as const).map((pager) => {
    const delays = delaysOf(pager, results);
    const mistakes = [falseFrom([pager], results), missedBy(pager, results)].map(count);
    return [pager, ...mistakes, median(delays), minutes(delays.at(-1))];
  });
  const header = [`In ${count(results)} timelines`, 'False pages', 'Missed stalls', 'Median time to detect', 'Longest'];
  return table(header, rows);
}

function outcomeOf(mistake: Mistake, results: Results): string {
  const alert = mistake === 'slow page' ? 'AgentStalled' : ALERTS.find((name) => mistake === `only ${name}`);
  const delays = alert ? delaysOf(alert, results) : [];
  return delays.length > 0 ? `${mistake}, after ${median(delays)}` : mistake;
}

export function knownLimits(run: Run): string {
  const rows = LIMITS.map((limit) => {
    const cases = casesOf(limit, everyCaseOf(run));
    return [limit.what, count(cases), outcomeOf(limit.mistake, cases), limit.why];
  });
  return table(['Case', 'Count', 'Result', 'Why, and what helps'], rows);
}

function groupedByKind(results: Results): [string, Results][] {
  const kinds = new Set(results.map(({ kind }) => kind));
  return [...kinds].map((kind) => [kind, results.filter((result) => result.kind === kind)]);
}

function cell(pager: Pager, results: Results): string {
  const [wrong, missed, delays] = [falseFrom([pager], results), missedBy(pager, results), delaysOf(pager, results)];
  const mustPage = pager !== 'AgentNeedsInput' && pager !== 'AgentNoProgress';
  const parts = [
    wrong.length > 0 && `${wrong.length} false`,
    mustPage && missed.length > 0 && `${missed.length} missed`,
    delays.length > 0 && median(delays),
  ];
  return parts.filter(Boolean).join(', ') || 'quiet';
}

/** A time is the median time until it fires with cause. */
export function timelinesByKind(run: Run): string {
  const pagers = [...ALERTS, ...TIMERS];
  const rows = groupedByKind(timelinesOf(run)).map(([kind, results]) => [
    kind,
    count(results),
    ...pagers.map((pager) => cell(pager, results)),
  ]);
  return table(['Timeline', 'Cases', ...pagers], rows);
}

export function silencesByKind(run: Run): string {
  const rows = groupedByKind(silencesOf(run)).map(([kind, results]) => [
    kind,
    count(results),
    count(results.filter(({ wrongStatus }) => !wrongStatus)),
    [...new Set(results.flatMap(mistakesOf))].join(', '),
  ]);
  return table(['Model-labelled, and chosen failures-first', 'Cases', 'As labelled', 'Mistakes'], rows);
}
