// The rows of the matrix: an agent in a situation, and the status that is true of it.
import { existsSync, readFileSync } from 'node:fs';
import { fileURLToPath } from 'node:url';
import { type Agent, DRIVERS } from './drivers/index.ts';
import { OPTIONS, type Option } from './options.ts';
import { SITUATIONS, type SituationName } from './situations.ts';

export const LISTS = ['core', 'traps'];

export interface Row {
  agent: Agent;
  mode: 'tui' | 'headless';
  situation: SituationName;
  options: Option[];
  /** Any of these is right. The statuses of two sessions are sorted and joined by `+`. */
  right: string[];
}

/** What the process inside the sandbox is told to do. */
export interface Trial extends Row {
  seconds: number;
}

export function columnsOf({ agent, mode, situation, options, right }: Row): string[] {
  return [agent, mode, situation, options.join(',') || '-', right.join('|')];
}

export function readList(list: string): Row[] {
  const path = LISTS.includes(list) ? fileURLToPath(new URL(`lists/${list}.txt`, import.meta.url)) : list;
  if (!existsSync(path)) throw new Error(`${list} is neither a file nor one of ${LISTS.join(', ')}.`);
  return readFileSync(path, 'utf8')
    .split('\n')
    .flatMap((line, index) => (/^\s*(#|$)/.test(line) ? [] : parseRow(line, `${path}:${index + 1}`)));
}

function parseRow(line: string, place: string): Row {
  const [agent, mode, situation, options, right, ...extra] = line.trim().split(/\s+/);
  if (!options || !right || extra.length > 0) {
    throw new Error(`${place}: give an agent, a mode, a situation, options or "-", and the right status.`);
  }
  function keyOf<Key extends string>(known: Record<Key, unknown>, word = ''): Key {
    if (Object.hasOwn(known, word)) return word as Key;
    throw new Error(`${place}: "${word}" is not one of ${Object.keys(known).join(', ')}.`);
  }
  return {
    agent: keyOf(DRIVERS, agent),
    mode: keyOf({ tui: true, headless: true }, mode),
    situation: keyOf(SITUATIONS, situation),
    options: options === '-' ? [] : options.split(',').map((option) => keyOf(OPTIONS, option)),
    right: right.split('|'),
  };
}
