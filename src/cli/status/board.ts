// The wall as lines of text.
import stringWidth from 'string-width';
import { NAME } from '../../base/package.ts';
import { UNKNOWN } from '../../fold/labels.ts';
import { STATUSES } from '../../fold/session.ts';
import type { SessionView } from '../../fold/view.ts';
import { STATUS_LOOKS } from '../../wall/appearance.ts';
import { compact, costText, describe, inReadingOrder, NEARLY_FULL, ownerOf, paneOf } from '../../wall/describe.ts';
import { clip } from '../kit/clip.ts';
import { type Display, paint, printable } from '../kit/terminal.ts';

export interface Fleet {
  sessions: SessionView[];
  simulated?: boolean;
  /** False while the collector reads history. */
  ready?: boolean;
}

export interface Reading {
  fleet: Fleet;
  /** Epoch seconds, by the collector's clock. */
  now: number;
}

type Piece = [text: string, style?: string];

const METER_CELLS = 5;
const MAX_NAME_WIDTH = 24;
/** Below this, the meter and the agent give way to the project, the id and the figures. */
const NARROW = 64;
const MIN_NAME_WIDTH = 8;
const COST_COLUMN = 4;

const CATCHING_UP = 'Catching up: the collector is still reading history, so sessions may be missing.';
const AWAITING = { ...STATUS_LOOKS.idle, title: 'Awaits you', sign: '◉' };
const EMPTY = [
  'No sessions yet. Start a coding agent on this host, and it shows up here.',
  `  ${NAME} doctor   says what is found and what is missing`,
  `  ${NAME} demo     shows a simulated fleet`,
];

function pad(text: string, width: number): string {
  const clipped = clip(text, width);
  return clipped + ' '.repeat(Math.max(0, width - stringWidth(clipped)));
}

/** Every line goes through here, so that nothing an agent wrote can drive the terminal or overflow it. */
export function line(display: Display, ...pieces: Piece[]): string {
  let room = display.width;
  const painted = pieces.map(([text, style]) => {
    const clipped = clip(printable(text), room);
    room = clipped === printable(text) ? room - stringWidth(clipped) : 0;
    return paint(clipped, style, display);
  });
  return painted.join('').trimEnd();
}

/** A long folder keeps its end, which is what tells worktrees apart. */
function placeLines(session: SessionView, display: Display): string[] {
  const { title, cwd, branch, terminal } = session;
  const pane = terminal?.tmux ? `tmux ${paneOf(session)}` : paneOf(session);
  const owner = ownerOf(session);
  const withFolder = (folder?: string): string => `    ${[owner, folder, branch, pane].filter(Boolean).join(' · ')}`;
  const names = cwd?.split(/(?=[\\/])/) ?? [];
  const folders = names.map((_, from) => (from === 0 ? cwd : `…${names.slice(from).join('')}`));
  const folder = folders.find((each) => stringWidth(withFolder(each)) <= display.width) ?? folders.at(-1);
  return [
    ...(title ? [line(display, [`    ${title}`, 'bold'])] : []),
    ...(owner || cwd || branch || pane ? [line(display, [withFolder(folder), 'dim'])] : []),
  ];
}

function contextText({ context_ratio: ratio, context_tokens: used }: SessionView, hasMeter: boolean): string {
  if (ratio === undefined) return used === undefined ? '' : `${compact.format(used)} tokens`;
  const meter = '█'.repeat(Math.min(METER_CELLS, Math.round(ratio * METER_CELLS))).padEnd(METER_CELLS, '░');
  return `${hasMeter ? meter : ''}${`${Math.round(ratio * 100)}%`.padStart(hasMeter ? 5 : 4)}`;
}

/** Each session's first line, in columns that line up across the fleet. */
function headings(sessions: SessionView[], { width }: Display): Map<SessionView, Piece[]> {
  const isWide = width >= NARROW;
  const nameWidth = Math.min(MAX_NAME_WIDTH, Math.max(MIN_NAME_WIDTH, Math.floor(width / 4)));
  // A note of unpriced calls overruns the column. Widening it would push every other session's model off the line.
  const priced = sessions.filter((session) => !session.unpriced_calls);
  const costWidth = priced.reduce((most, session) => Math.max(most, costText([session]).length), 0);
  const rows = sessions.map((session): Piece[] => {
    const { id, short_id = id, project, agent, model, context_ratio: ratio = 0 } = session;
    return [
      [clip(printable(project === UNKNOWN ? '' : project), nameWidth), 'bold'],
      [isWide ? clip(printable(agent), nameWidth) : ''],
      [printable(short_id), 'dim'],
      [contextText(session, isWide), ratio >= NEARLY_FULL ? STATUS_LOOKS.needs_input.colour : undefined],
      [costText([session]).padEnd(costWidth)],
      [isWide && model !== UNKNOWN ? model : '', 'dim'],
    ];
  });
  const widths: number[] = [];
  for (const row of rows) {
    for (const [column, [text]] of row.entries()) widths[column] = Math.max(widths[column] ?? 0, stringWidth(text));
  }
  const aligned = (row: Piece[]): Piece[] =>
    row.flatMap(([text, style], column): Piece[] => {
      const size = widths[column] ?? 0;
      const padded = column < COST_COLUMN ? pad(text, size) : text;
      return size === 0 ? [] : [[column === row.length - 1 ? ` ${padded}` : ` ${padded} `, style]];
    });
  return new Map(sessions.map((session, index) => [session, aligned(rows[index] ?? [])]));
}

/** `now` is in epoch seconds, by the collector's clock. */
export function board({ sessions, simulated, ready }: Fleet, now: number, display: Display): string[] {
  const label = simulated ? [line(display, ['Simulated fleet', 'bold'])] : [];
  if (ready === false) label.push(line(display, [CATCHING_UP, STATUS_LOOKS.needs_input.colour]));
  if (sessions.length === 0) return ready === false ? label : [...label, ...EMPTY.map((text) => line(display, [text]))];

  const groups = STATUSES.map((status) => ({
    ...STATUS_LOOKS[status],
    members: sessions.filter((session) => session.status === status),
  }));
  const counts = groups.map(({ sign, title, colour, members }, index): Piece => {
    const name = display.width >= NARROW ? ` ${title}` : '';
    return [`${index > 0 ? '  ' : ''}${sign} ${members.length}${name}`, members.length > 0 ? colour : 'dim'];
  });
  const lines = [...label, line(display, ...counts)];
  const headingOf = headings(sessions, display);
  const sections = groups.map((group) => ({ ...group, members: group.members.filter((each) => !each.awaits_person) }));
  sections.splice(STATUSES.indexOf('working'), 0, {
    ...AWAITING,
    members: sessions.filter((each) => each.awaits_person),
  });
  for (const { sign, title, colour, members } of sections) {
    if (members.length > 0) lines.push('', line(display, [title, colour]));
    for (const session of inReadingOrder(members)) {
      const { headline, output, advice } = describe(session, now);
      lines.push(line(display, [sign, colour], ...(headingOf.get(session) ?? [])));
      lines.push(...placeLines(session, display), line(display, [`    ${headline}`]));
      if (output) lines.push(line(display, [`    ${output}`, 'dim']));
      if (advice) lines.push(line(display, [`    → ${advice}`, colour]));
    }
  }
  return lines;
}
