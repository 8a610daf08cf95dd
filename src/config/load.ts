import { dirname, resolve } from 'node:path';
import type { z } from 'zod';
import type { Environment } from '../agents/kit/agent.ts';
import { asObject, type JsonObject } from '../agents/kit/json.ts';
import { UserError } from '../base/errors.ts';
import { nest, readVariables, variableFor } from './env.ts';
import { type ConfigFile, readConfigFile } from './file.ts';
import { type Config, configSchema, defaultConfig, PARSED_ONCE } from './schema.ts';

export { type Config, defaultConfig };

type KeyPath = readonly PropertyKey[];

const MAX_PROBLEMS_SHOWN = 10;
/** Deeper than any key. It also ends the walk of a YAML anchor that contains itself. */
const MAX_DEPTH = 8;
/** The flags that are not simply their key with dashes. */
const FLAGS: Record<string, string> = { sources: '--source', discover: '--no-discover' };

/**
 * The defaults, then the file, then `env`, then `overrides`: flags by config key, where undefined means not given.
 * A later list replaces an earlier one. Relative paths start from the file's folder, or outside the file, from here.
 */
export function loadConfig(
  file: string | undefined,
  overrides: Record<string, unknown>,
  env: Environment = process.env,
): Config {
  const config = withVariables(file === undefined ? defaultConfig() : parseFile(file, readConfigFile(file)), env);
  const given = withoutBlanks(overrides) as JsonObject;
  if (Object.keys(given).length === 0) return config;
  return overlay(config, validate(given, process.cwd(), flagOf), given) as Config;
}

/** The config, and the keys that the file and `env` set, with no defaults and with durations still as text. */
export function loadAsWritten(
  file: string | undefined,
  env: Environment = process.env,
): { config: Config; written: JsonObject } {
  // It is read only once, since it may be a pipe.
  const read = file === undefined ? undefined : { file, ...readConfigFile(file) };
  const config = withVariables(read ? parseFile(read.file, read) : defaultConfig(), env);
  const set = withoutBlanks(nest(readVariables(env))) as JsonObject;
  return { config, written: overlay(withoutBlanks(read?.values ?? {}) as JsonObject, set, set) };
}

function withVariables(config: Config, env: Environment): Config {
  const variables = readVariables(env);
  if (variables.length === 0) return config;
  const locate = (path: KeyPath): string => {
    const variable = variables.findLast((each) => each.path.every((key, index) => key === path[index]));
    if (!variable) return variableFor(path);
    return path.length > variable.path.length ? `${variable.name}: ${keyOf(path)}` : variable.name;
  };
  const set = withoutBlanks(nest(variables)) as JsonObject;
  // `tls` needs both of its keys, and the file may have given the other.
  const given = asObject(set.tls) ? { ...set, tls: { ...config.tls, ...asObject(set.tls) } } : set;
  return overlay(config, validate(given, process.cwd(), locate), given) as Config;
}

function parseFile(file: string, { values, lineOf }: ConfigFile): Config {
  const locate = (path: KeyPath): string => `${file}:${lineOf(path)}${path.length > 0 ? `: ${keyOf(path)}` : ''}`;
  // A bare `github:` turns the probe on, so it must not be dropped as a blank key.
  const turnedOn = asObject(values)?.github === null ? { ...asObject(values), github: {} } : values;
  return validate(withoutBlanks(turnedOn), dirname(resolve(file)), locate);
}

function validate(values: unknown, folder: string, locate: (path: KeyPath) => string): Config {
  const result = configSchema(folder).safeParse(values, PARSED_ONCE);
  if (result.success) return result.data;
  const problems = result.error.issues.flatMap(problemsOf).map(({ path, message }) => `${locate(path)}: ${message}`);
  const shown = [...new Set(problems)];
  const hidden = shown.splice(MAX_PROBLEMS_SHOWN).length;
  throw new UserError([...shown, ...(hidden > 0 ? [`and ${hidden} more.`] : [])].join('\n'));
}

function problemsOf(issue: z.core.$ZodIssue): { path: KeyPath; message: string }[] {
  if (issue.code !== 'unrecognized_keys') return [issue];
  const messages = issue.message.split('\n');
  return issue.keys.map((key, index) => ({ path: [...issue.path, key], message: messages[index] ?? issue.message }));
}

function keyOf(path: KeyPath): string {
  return path
    .map((step, index) => (typeof step === 'number' ? `[${step}]` : `${index > 0 ? '.' : ''}${String(step)}`))
    .join('');
}

/** A key inside a section, such as `status.hang_timeout`, has a flag of its own. One inside a list does not. */
function flagOf(path: KeyPath): string {
  const key = String(typeof path[1] === 'number' ? path[0] : path.at(-1));
  return FLAGS[key] ?? `--${key.replaceAll('_', '-')}`;
}

/** Drops flags that were not given and keys with nothing after them, so that they take their defaults. */
function withoutBlanks(value: unknown, depth = 0): unknown {
  const mapping = asObject(value);
  if (!mapping || depth > MAX_DEPTH) return value;
  const present = Object.entries(mapping).filter(([, child]) => child !== undefined && child !== null);
  return Object.fromEntries(present.map(([key, child]) => [key, withoutBlanks(child, depth + 1)]));
}

/** Takes from `parsed` only what was `given`, since the rest of it is defaults that must not hide the file's values. */
function overlay(base: JsonObject, parsed: JsonObject, given: JsonObject): JsonObject {
  const merged = { ...base };
  for (const [key, value] of Object.entries(given)) {
    const [baseSection, parsedSection, givenSection] = [base[key], parsed[key], value].map(asObject);
    merged[key] =
      baseSection && parsedSection && givenSection ? overlay(baseSection, parsedSection, givenSection) : parsed[key];
  }
  return merged;
}
