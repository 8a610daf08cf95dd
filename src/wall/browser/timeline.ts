// A session's timeline: a band of its statuses, its context and cost on the same axis, and the same as a list.

import type { ExplainedSession, TimelineEntry } from '../../fold/explanation.ts';
import { STATUS_LOOKS } from '../appearance.ts';
import { compact, costText, elapsed } from '../describe.ts';
import { mark, part, show, write } from './dom.ts';
import { fillRows } from './rows.ts';

/** `at` is in epoch seconds. */
type Point = Omit<TimelineEntry, 'at'> & { at: number };

/** A time with one status, and the usage by its end. */
interface Stretch extends Point {
  until: number;
}

/** How far along the axis a moment is, in percent. */
type Axis = (at: number) => number;

/** The most of the axis that a closing Idle takes, or a night of it would squeeze the work out of sight. */
const IDLE_SHARE = 0.15;
const TIME = new Intl.DateTimeFormat(undefined, { timeStyle: 'medium' });
const DAY = new Intl.DateTimeFormat(undefined, { month: 'short', day: 'numeric' });

const money = new Intl.NumberFormat('en', { style: 'currency', currency: 'USD' }).format;

function clockTime(at: number, now: number): string {
  const day = DAY.format(at * 1000);
  return (day === DAY.format(now * 1000) ? '' : `${day}, `) + TIME.format(at * 1000);
}

function nameOf({ status, stall_reason }: Point): string {
  return STATUS_LOOKS[status].title + (stall_reason ? `: ${stall_reason.replaceAll('_', ' ')}` : '');
}

function contextOf({ context_tokens: tokens, context_ratio: ratio }: Omit<TimelineEntry, 'at'>): string {
  if (tokens === undefined) return '';
  return `${compact.format(tokens)} tokens${ratio === undefined ? '' : ` (${Math.round(ratio * 100)}%)`}`;
}

function stretchesOf(points: Point[], present: Point): Stretch[] {
  const starts = points.filter((point, i) => i === 0 || nameOf(point) !== nameOf(points[i - 1] as Point));
  return starts.map(({ at, status, stall_reason }, i) => {
    const end = starts[i + 1] ?? present;
    return { ...end, at, status, stall_reason, until: end.at };
  });
}

function drawBand(stretches: Stretch[], axis: Axis, now: number): void {
  fillRows(part(document, '#band'), 'stretch', stretches, (element, stretch) => {
    const { colour, sign, title } = STATUS_LOOKS[stretch.status];
    element.style.setProperty('--status', colour);
    element.style.flexGrow = String(Math.max(0.01, axis(stretch.until) - axis(stretch.at)));
    mark(element, 'data-sign', sign);
    mark(element, 'data-title', title);
    mark(element, 'title', `${nameOf(stretch)} from ${clockTime(stretch.at, now)}`);
  });
}

interface Chart {
  field: 'context_tokens' | 'cost_usd';
  /** The present value, in words. */
  latest: string;
  /** The top of the chart, unless a value is higher. */
  ceiling?: number;
  format(value: number): string;
}

function drawChart(figure: HTMLElement, points: Point[], axis: Axis, chart: Chart): void {
  const known = points.flatMap(({ at, [chart.field]: value }) => (value === undefined ? [] : { x: axis(at), value }));
  const top = Math.max(chart.ceiling ?? 0, ...known.map(({ value }) => value));
  show(figure, known.length > 0);
  const line = known
    .map(({ x, value }) => `${x.toFixed(2)},${(100 - (100 * value) / (top || 1)).toFixed(2)}`)
    .join(' ');
  mark(part(figure, 'polyline'), 'points', line);
  mark(part(figure, 'polygon'), 'points', line && `${known[0]?.x},100 ${line} ${known.at(-1)?.x},100`);
  write(part(figure, 'strong'), chart.latest);
  write(part(figure, '.scale'), chart.format(top));
}

function drawList(stretches: Stretch[], now: number): void {
  fillRows(part(document, '#changes'), 'change-row', stretches.toReversed(), (row, stretch) => {
    const { at, until, status, cost_usd } = stretch;
    row.style.setProperty('--status', STATUS_LOOKS[status].colour);
    write(part(row, 'time'), clockTime(at, now));
    mark(part(row, 'time'), 'datetime', new Date(at * 1000).toISOString());
    write(part(row, '.sign'), STATUS_LOOKS[status].sign);
    write(part(row, '.name'), nameOf(stretch));
    write(part(row, '.lasted'), `for ${elapsed(until - at)}`);
    write(
      part(row, '.usage'),
      [contextOf(stretch), cost_usd !== undefined && money(cost_usd)].filter(Boolean).join(' · '),
    );
  });
}

export function drawTimeline(session: ExplainedSession, now: number): void {
  const past = session.timeline.map((entry) => ({ ...entry, at: Date.parse(entry.at) / 1000 }));
  const present = { ...session, at: now };
  const stretches = stretchesOf(past, present);
  const [first, last] = [stretches[0], stretches.at(-1)];
  show(part(document, '#timeline'), first !== undefined);
  if (!first || !last) return;

  const busy = last.at - first.at;
  const end = last.status === 'idle' && busy > 0 ? Math.min(now, first.at + busy / (1 - IDLE_SHARE)) : now;
  const axis: Axis = (at) => (100 * (Math.min(at, end) - first.at)) / Math.max(end - first.at, 0.001);
  const labels = [first.at, (first.at + end) / 2, end].map((at) => (at === now ? 'now' : clockTime(at, now)));
  for (const [i, label] of labels.entries()) write(part(document, `#axis > :nth-child(${i + 1})`), label);

  const points = [...past, present];
  drawBand(stretches, axis, now);
  drawChart(part(document, '#context'), points, axis, {
    field: 'context_tokens',
    latest: contextOf(session),
    ceiling: session.context_window_tokens,
    format: compact.format,
  });
  drawChart(part(document, '#cost'), points, axis, {
    field: 'cost_usd',
    latest: costText([session]),
    format: money,
  });
  drawList(stretches, now);
}
