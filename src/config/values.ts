// The kinds of value that config keys take. No message quotes a value that could hold a secret.
import { isIPv6 } from 'node:net';
import { homedir } from 'node:os';
import { join, resolve } from 'node:path';
import leven from 'leven';
import * as z from 'zod';
import { agentNamed, FORMATS } from '../agents/index.ts';
import { parseDuration } from '../base/duration.ts';

export interface ListenAddress {
  host: string;
  port: number;
}

export interface Source {
  format: string;
  /** An absolute file, folder or glob, `-` for standard input, or a server's address, which may hold a password. */
  path: string;
}

export function isServer({ path }: Source): boolean {
  return /^https?:\/\//i.test(path);
}

/** Text or a number that `parse` must accept. */
function parsed<Value>(parse: (text: string) => Value | undefined, error: string) {
  return z.union([z.string(), z.number()], { error }).transform((input, context) => {
    const value = parse(String(input));
    if (value === undefined) context.addIssue(error);
    return value ?? z.NEVER;
  });
}

function parseListen(text: string): ListenAddress | undefined {
  const [, ipv6, name, digits] = /^(?:\[(.+)\]:|([\w.-]*):)?(\d{1,5})$/.exec(text) ?? [];
  const port = Number(digits);
  if (!(port <= 65_535) || (ipv6 !== undefined && !isIPv6(ipv6))) return undefined;
  // As in Prometheus, ":9464" is every interface. A lone port stays on loopback.
  return { host: ipv6 ?? (name === '' ? '0.0.0.0' : (name ?? '127.0.0.1')), port };
}

export const listenAddress = parsed(
  parseListen,
  'expected HOST:PORT with a port up to 65535, such as 127.0.0.1:9464, ":9464" or "[::1]:9464".',
);

export const duration = parsed(parseDuration, 'expected a duration such as 90s, 10m or 1h30m.');

export const positiveDuration = duration.refine((ms) => ms > 0, 'expected a duration above zero, such as 10m.');

export const toggle = z.boolean({ error: 'expected true or false.' });

export const count = z.int({ error: 'expected a whole number from 1 up.' }).min(1);

export const price = z.number({ error: 'expected US dollars per million tokens, as a number from 0 up.' }).min(0);

export const httpUrl = z.url({ protocol: /^https?$/, error: 'expected an address such as http://127.0.0.1:9090.' });

const NOT_A_NETWORK = { error: 'expected a network such as 172.16.0.0/12 or fd00::/8. One address is ADDRESS/32.' };

export const network = z.union([z.cidrv4(NOT_A_NETWORK), z.cidrv6(NOT_A_NETWORK)], NOT_A_NETWORK);

export const hostName = z
  .string({ error: 'expected a host name such as agents.example.com, with no scheme or path.' })
  .regex(/^[^\s/]+$/);

export function list<Item extends z.ZodType>(item: Item) {
  return z.array(item, { error: 'expected a list, such as [first, second].' }).default(() => []);
}

/** The choice that `word` is probably a typo of. */
export function nearest(word: string, choices: readonly string[]): string | undefined {
  const typed = lettersOf(word);
  return choices
    .map((choice) => ({ choice, edits: leven(typed, lettersOf(choice)) }))
    .filter(({ choice, edits }) => edits <= Math.max(2, choice.length / 4) || choice.startsWith(word))
    .sort((a, b) => a.edits - b.edits)[0]?.choice;
}

/** Names the choice that was probably meant, or else lists the choices. */
export function suggest(word: string, choices: readonly string[]): string {
  const meant = nearest(word, choices);
  return meant ? `Did you mean "${meant}"?` : `Use one of: ${choices.join(', ')}.`;
}

/** Makes stateDir, state-dir and state_dir the same word. */
function lettersOf(word: string): string {
  return word.toLowerCase().replace(/[-_]/g, '');
}

/** A mapping that refuses unknown keys. Their issue's message has one line for each, in the order of its `keys`. */
export function section<Shape extends z.ZodRawShape>(shape: Shape) {
  const keys = Object.keys(shape);
  return z.strictObject(shape, {
    error: (issue) =>
      issue.code === 'unrecognized_keys'
        ? issue.keys.map((key) => `unknown key. ${suggest(key, keys)}`).join('\n')
        : `expected keys with values, out of: ${keys.join(', ')}.`,
  });
}

const pathText = z.string({ error: 'expected a path.' }).regex(/^[^\0]+$/);

function absolute(text: string, folder: string): string {
  return resolve(folder, /^~($|[/\\])/.test(text) ? join(homedir(), text.slice(1)) : text);
}

export function pathFrom(folder: string) {
  return pathText.transform((text) => absolute(text, folder));
}

export function sourceFrom(folder: string) {
  const format = z.enum(FORMATS, {
    error: ({ input }) =>
      typeof input === 'string' && input !== ''
        ? `unknown format "${input}". ${suggest(input, FORMATS)}`
        : `expected a format, one of: ${FORMATS.join(', ')}.`,
  });
  const error = 'expected FORMAT=PATH, such as codex=~/.codex/sessions.';
  // The union only tells the two spellings apart: checking fields inside it would lose which field is wrong.
  return z
    .union([z.string({ error }).regex(/=/), z.record(z.string(), z.unknown())], { error })
    .transform((input): unknown => (typeof input === 'string' ? splitSource(input) : input))
    .pipe(section({ format, path: pathText }))
    .refine(
      (source) => !isServer(source) || agentNamed(source.format)?.feed,
      'this format has no server to follow: give a path.',
    )
    .refine(
      (source) => !isServer(source) || URL.canParse(source.path),
      'expected an address such as http://127.0.0.1:4096.',
    )
    .transform(
      (source): Source =>
        source.path === '-' || isServer(source) ? source : { ...source, path: absolute(source.path, folder) },
    );
}

function splitSource(text: string): Source {
  const equals = text.indexOf('=');
  return { format: text.slice(0, equals), path: text.slice(equals + 1) };
}
