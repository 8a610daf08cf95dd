// What a terminal can show, and text that is safe to print on one.
import type { Environment } from '../../agents/kit/agent.ts';

export interface Screen {
  isTTY?: boolean;
  columns?: number;
  rows?: number;
}

export interface Display {
  /** Whether what was written can be drawn over. */
  isLive: boolean;
  hasColour: boolean;
  /** In columns. Infinite for a pipe, unless `COLUMNS` is set. */
  width: number;
}

const CUBE_LEVELS = [0, 95, 135, 175, 215, 255];

export function screenOf({ isTTY, columns }: Screen, env: Environment = process.env): Display {
  const isLive = isTTY === true && env.TERM !== 'dumb';
  const width = [columns, Number(env.COLUMNS), isTTY ? 80 : undefined].find((each) => each !== undefined && each >= 1);
  return { isLive, hasColour: isLive && !env.NO_COLOR, width: Math.floor(width ?? Number.POSITIVE_INFINITY) };
}

/** The nearest of the 256 colours, which more terminals have than have true colour. */
function colourCode(hex: string): string {
  const steps = [1, 3, 5].map((at) => {
    const distances = CUBE_LEVELS.map((level) => Math.abs(level - Number.parseInt(hex.slice(at, at + 2), 16)));
    return distances.indexOf(Math.min(...distances));
  });
  return `38;5;${16 + steps.reduce((index, step) => index * 6 + step)}`;
}

/** `style` is `bold`, `dim` or a colour as `#rrggbb`. */
export function paint(text: string, style: string | undefined, { hasColour }: Pick<Display, 'hasColour'>): string {
  if (!hasColour || style === undefined || text === '') return text;
  return `\x1b[${{ bold: '1', dim: '2' }[style] ?? colourCode(style)}m${text}\x1b[0m`;
}

/** Names and messages come from outside, so they must not be able to drive the terminal. */
export function printable(text: string): string {
  return text.replace(/[\p{Cc}\p{Bidi_Control}]/gu, '?');
}

/** JSON leaves C1 controls and bidirectional marks as they are, and a terminal would obey them. */
export function jsonLine(value: unknown): string {
  const escaped = (char: string): string => `\\u${char.charCodeAt(0).toString(16).padStart(4, '0')}`;
  return `${JSON.stringify(value).replace(/[\p{Cc}\p{Bidi_Control}]/gu, escaped)}\n`;
}

/** `toLocaleString` would load megabytes of locale data for this. */
export function withCommas(whole: number): string {
  return String(whole).replace(/\B(?=(?:\d{3})+$)/g, ',');
}

export function counted(count: number, noun: string): string {
  return `${withCommas(count)} ${noun}${count === 1 ? '' : 's'}`;
}
