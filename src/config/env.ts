// Config keys as environment variables: AGENT_STATE_METRICS_STATUS__HANG_TIMEOUT is `status.hang_timeout`.
import * as z from 'zod';
import type { Environment } from '../agents/kit/agent.ts';
import { asObject, type JsonObject } from '../agents/kit/json.ts';
import { UserError } from '../base/errors.ts';
import { yaml } from './file.ts';
import { configSchema } from './schema.ts';

type Shape = z.core.JSONSchema.JSONSchema;

export interface Variable {
  name: string;
  path: string[];
  value: unknown;
}

const PREFIX = 'AGENT_STATE_METRICS_';
const NESTING = '__';

export function variableFor(path: readonly PropertyKey[]): string {
  return PREFIX + path.map(String).join(NESTING).toUpperCase();
}

/**
 * The variables that name a config key, sections before their keys. The rest are not errors: client commands have
 * variables of their own, and Kubernetes adds several, such as `_PORT`, for a service of this name.
 */
export function readVariables(env: Environment): Variable[] {
  const names = Object.keys(env).filter((name) => name.startsWith(PREFIX));
  if (names.length === 0) return [];
  const root = z.toJSONSchema(configSchema('.'), { io: 'input', unrepresentable: 'any' });
  return names.sort().flatMap((name) => {
    const text = env[name]?.trim();
    const key = findKey(root, name.slice(PREFIX.length).split(NESTING));
    return text && key ? { name, path: key.path, value: parseValue(name, text, key.shape) } : [];
  });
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
