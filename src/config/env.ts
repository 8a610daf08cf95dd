// Config keys as environment variables: AGENT_STATE_METRICS_STATUS__HANG_TIMEOUT is `status.hang_timeout`.
import * as z from 'zod';
import type { Environment } from '../agents/kit/agent.ts';
import { asObject, type JsonObject } from '../agents/kit/json.ts';
import { UserError } from '../base/errors.ts';
import { yaml } from './file.ts';
import { configSchema } from './schema.ts';
import { nearest } from './values.ts';

type Shape = z.core.JSONSchema.JSONSchema;

export interface Variable {
  name: string;
  path: string[];
  value: unknown;
}

const PREFIX = 'AGENT_STATE_METRICS_';
const NESTING = '__';
/** Where commands find the collector, and where the manual has Hermes find its webhooks' secret. */
const NOT_KEYS = [`${PREFIX}URL`, `${PREFIX}SECRET`];

export function variableFor(path: readonly PropertyKey[]): string {
  return PREFIX + path.map(String).join(NESTING).toUpperCase();
}

/** The variables that name a config key, sections before their keys. Throws `UserError` for one that is misspelt. */
export function readVariables(env: Environment): Variable[] {
  const names = Object.keys(env).filter((name) => name.toUpperCase().startsWith(PREFIX) && env[name]?.trim());
  const ours = names.filter((name) => !NOT_KEYS.includes(name) && !isServiceLink(name, env));
  if (ours.length === 0) return [];
  const root = z.toJSONSchema(configSchema('.'), { io: 'input', unrepresentable: 'any' });
  return ours.sort().map((name) => {
    const key = name.startsWith(PREFIX) ? findKey(root, name.slice(PREFIX.length).split(NESTING)) : undefined;
    if (!key) throw new UserError(`${name}: unknown variable. ${remedyFor(name, root)}`);
    return { name, path: key.path, value: parseValue(name, String(env[name]).trim(), key.shape) };
  });
}

/** Kubernetes gives every pod these for each service whose name starts as this program's does. */
function isServiceLink(name: string, env: Environment): boolean {
  const isAddress = name.endsWith('_PORT') && /^(?:tcp|udp|sctp):\/\//.test(env[name] ?? '');
  return isAddress || /_SERVICE_(?:HOST$|PORT)|_PORT_\d+_(?:TCP|UDP|SCTP)/.test(name);
}

/** The path of every key. `typed` fills the places where the user chooses a name, as for a model. */
function keyPaths(shape: Shape, [word, ...rest]: string[]): string[][] {
  const { properties = {}, additionalProperties: chosen } = shape;
  const children = Object.entries(properties).map(([key, child]) => [key.toUpperCase(), child] as const);
  if (word !== undefined && typeof chosen === 'object') children.push([word, chosen]);
  return children.flatMap(([key, child]) => [
    [key],
    ...(typeof child === 'object' ? keyPaths(child, rest) : []).map((path) => [key, ...path]),
  ]);
}

function remedyFor(name: string, root: Shape): string {
  const typed = name.slice(PREFIX.length);
  const paths = keyPaths(root, typed.split(NESTING));
  const known = [...NOT_KEYS.map((other) => other.slice(PREFIX.length)), ...paths.map((path) => path.join(NESTING))];
  // A key is often given without its section.
  const inSection = paths.find((path) => path.at(-1) === typed.toUpperCase())?.join(NESTING);
  const meant = inSection ?? nearest(typed, known);
  return meant ? `Did you mean ${PREFIX}${meant}?` : 'Unset it, or find the name in docs/configuration.md.';
}

/** The values, nested as they would be in the file. */
export function nest(variables: Variable[]): JsonObject {
  const place = (into: unknown, [key, ...rest]: string[], value: unknown): unknown =>
    key === undefined ? value : { ...asObject(into), [key]: place(asObject(into)?.[key], rest, value) };
  return variables.reduce<JsonObject>((values, { path, value }) => place(values, path, value) as JsonObject, {});
}

function findKey(root: Shape, words: string[]): { path: string[]; shape: Shape } | undefined {
  const path: string[] = [];
  let shape = root;
  for (const word of words) {
    const declared = Object.entries(shape.properties ?? {}).find(([key]) => key.toUpperCase() === word);
    // A name that the user chooses, such as a model's, keeps its case.
    const [key, child] = declared ?? [word, shape.additionalProperties];
    if (typeof child !== 'object') return undefined;
    path.push(key);
    shape = child;
  }
  return { path, shape };
}

/** Text stays as it is, since YAML would misread `[::1]:9464` or a path with ` #` in it. */
function parseValue(name: string, text: string, { type }: Shape): unknown {
  if (type === 'array' && !text.startsWith('[')) return text.split(',').flatMap((item) => item.trim() || []);
  if (!['array', 'object', 'boolean', 'number', 'integer'].includes(String(type))) return text;
  try {
    return yaml().parse(text, { logLevel: 'error' }) ?? text;
  } catch {
    // The parser's message quotes the value, which may hold a password.
    throw new UserError(`${name}: not valid YAML. A list is written [first, second], and a section {key: value}.`);
  }
}
