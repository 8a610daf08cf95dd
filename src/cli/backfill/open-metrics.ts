// The counters' history as OpenMetrics, a piece at a time.
import { TOTALS, type TotalDeclaration } from '../../fold/counters.ts';
import { pointsBetween } from '../../metrics/producer.ts';
import { type Growth, type GrowthLog, STEP_SECONDS } from './growth.ts';

export type Labels = Record<string, string>;

/** The collector's counts of its own reading have no past. */
export const COUNTERS: [name: string, declaration: TotalDeclaration][] = Object.entries(TOTALS).filter(
  ([name, total]) => !('buckets' in total) && !name.startsWith('agent_exporter_'),
);

/** `increase()` extrapolates far for a series that begins within its range, so each begins over a day early. */
const LEAD_STEPS = (25 * 3600) / STEP_SECONDS;
/** Room in a step for its four possible samples. */
const SHORTEST_STEP_SECONDS = 5;
/** Sums of the same fractions in another order differ by less than this share. */
const ROUNDING = 1e-10;
const PIECE_LENGTH = 65_536;

/** In epoch seconds. */
export interface Span {
  since?: number;
  end: number;
}

export const lastStepOf = ({ end }: Span): number => Math.floor((end - SHORTEST_STEP_SECONDS) / STEP_SECONDS);

export function seriesText(name: string, labels: Labels): string {
  const pairs = Object.entries(labels).map(([label, value]) => {
    return `${label}="${value.replace(/["\\]/g, '\\$&').replaceAll('\n', '\\n')}"`;
  });
  return `${name}{${pairs.sort().join(',')}}`;
}

/**
 * Each step has a sample a second after its start and one a second before its end. A range of whole steps then sees
 * exactly the work done in it, and leaves `increase()` only two seconds to extrapolate.
 *
 * The last sample must equal `live`, the first that was scraped: Prometheus reads a rise as work, and a fall as a reset
 * followed by all the work again. So a history that falls short of it starts above zero, and one that goes beyond it
 * resets to zero at the point from which it will end there.
 */
function* samplesOf(growth: Growth, span: Span, live = growth.total): Generator<[value: number, time: number]> {
  const gap = Math.abs(live - growth.total) > live * ROUNDING ? live - growth.total : 0;
  // A live sum that is smaller only in its last digit would be a reset too, so fractions are rounded down.
  const shown = (sum: number): number =>
    growth.hasFractions ? Math.max(0, Math.floor(sum * (1 - 2 * ROUNDING) * 1e9) / 1e9) : sum;
  const lastStep = lastStepOf(span);
  const amounts = growth.amounts(lastStep);
  let value = Math.max(0, gap);
  let resetAt = gap < 0 ? -gap : Number.POSITIVE_INFINITY;
  for (let step = growth.firstStep - LEAD_STEPS; step <= lastStep; step++) {
    const start = step * STEP_SECONDS;
    const isWanted = start >= (span.since ?? start);
    if (isWanted) yield [shown(value), start + 1];
    value += amounts[step - growth.firstStep] ?? 0;
    if (value >= resetAt * (1 - ROUNDING / 100)) {
      if (isWanted) yield [shown(resetAt), start + 2];
      if (isWanted) yield [0, start + 3];
      value -= resetAt;
      resetAt = Number.POSITIVE_INFINITY;
    }
    if (isWanted) yield [shown(value), step === lastStep ? span.end : start + STEP_SECONDS - 1];
  }
}

/** `live` has the first scraped value of each series, by its text. */
export function* openMetrics(
  log: GrowthLog,
  target: Labels,
  span: Span,
  live?: Map<string, number>,
): Generator<string> {
  const point = pointsBetween(0, 0);
  let text = '';
  for (const [name, { labels, help }] of COUNTERS) {
    const all = log.named(name);
    const family = name.replace(/_total$/, '');
    if (all.length > 0) text += `# HELP ${family} ${help}\n# TYPE ${family} counter\n`;
    for (const [parts, growth] of all) {
      const series = seriesText(name, { ...(point(labels, parts, 0).attributes as Labels), ...target });
      for (const [value, time] of samplesOf(growth, span, live?.get(series))) {
        text += `${series} ${value} ${time}\n`;
        if (text.length < PIECE_LENGTH) continue;
        yield text;
        text = '';
      }
    }
  }
  yield `${text}# EOF\n`;
}
