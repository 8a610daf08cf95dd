// Loads the recordings of every listed agent. test/fixtures/recordings/README.md describes the files.
import { existsSync, readFileSync, utimesSync } from 'node:fs';
import { join } from 'node:path';
import { gunzipSync } from 'node:zlib';
import { decompress } from 'fzstd';
import { parse } from 'yaml';
import { z } from 'zod';
import { FORMATS } from '../../src/agents/index.ts';
import { append, scratchFolder } from './files.ts';
import { filesBelow, RECORDINGS, scenariosOf } from './recordings.ts';

const AMOUNTS = ['calls', 'input', 'cache_read', 'cache_write', 'output', 'tools', 'tool_failures'] as const;
const FACTS = [
  'tokens',
  'calls',
  'roles',
  'models',
  'tools',
  'main_tools',
  'tool_failures',
  'compactions',
  'context',
  'counters',
  'status',
] as const;

const pattern = z.string().transform((source) => new RegExp(source));
const expectationsSchema = z.strictObject({
  channels: z.record(
    z.string(),
    z.strictObject({ files: pattern, usage: z.array(z.string()).optional(), shows: z.array(z.enum(FACTS)) }),
  ),
  differences: z
    .array(
      z.strictObject({
        why: z.string(),
        channel: z.union([z.string(), z.array(z.string())]).transform((names) => [names].flat()),
        scenario: pattern.prefault(''),
        checkpoint: pattern.optional(),
        state: z.string().optional(),
        offsets: z.partialRecord(z.enum(AMOUNTS), z.number()).optional(),
        hides: z.array(z.enum(FACTS)).optional(),
      }),
    )
    .default([]),
});

type Expectations = z.infer<typeof expectationsSchema>;
type Difference = Expectations['differences'][number];

interface Usage {
  input: number;
  cached_input?: number;
  cache_write_input?: number;
  output: number;
}

export interface Request {
  seq: number;
  role: string;
  model: string;
  session_id?: string;
  usage?: Usage;
  tool_calls?: { name: string; expect?: string }[];
}

export interface Checkpoint {
  at: string;
  state: string;
  why: string;
  lines: Record<string, number>;
  documents?: Record<string, string>;
  session_id?: string;
  stall_reason?: string;
  parked?: boolean;
}

export interface Truth {
  requests: Request[];
  usage_visibility?: Record<string, { visible: number[]; shown_as?: Record<number, Usage> }>;
  compactions?: number;
  counters?: Record<string, number>;
  checkpoints: Checkpoint[];
  processes?: { stdout?: string; started_at: string; ended_at?: string; exit_code?: number; signal?: string }[];
}

/** What `database.ts` in an agent's folder exports. The functions that write return the database's path. */
interface RecordedDatabase {
  NAME: string;
  writesOf(folder: string): object[];
  write(path: string, writes: object[]): string;
  databaseAt(folder: string, target: string, checkpoint?: Checkpoint): string;
}

export interface Channel {
  name: string;
  pattern: RegExp;
  /** Paths below the scenario, by name. */
  files: string[];
  usage: string[];
  shows: (typeof FACTS)[number][];
  differences: Difference[];
  /** For the channel named `database`, whose files only describe one. */
  database?: RecordedDatabase;
}

export interface Scenario {
  agent: string;
  name: string;
  folder: string;
  truth: Truth;
  /** Those that it has files of, in the order of expectations.yml. */
  channels: Channel[];
}

function channelsIn(
  folder: string,
  scenario: string,
  expectations: Expectations,
  database?: RecordedDatabase,
): Channel[] {
  const all = filesBelow(folder);
  return Object.entries(expectations.channels)
    .map(([name, { files, usage = [name], shows }]) => {
      const differences = expectations.differences.filter(
        (each) => each.channel.includes(name) && each.scenario.test(scenario),
      );
      return {
        name,
        pattern: files,
        files: all.filter((path) => files.test(path)),
        usage,
        shows: shows.filter((fact) => !differences.some(({ hides }) => hides?.includes(fact))),
        differences,
        database: name === 'database' ? database : undefined,
      };
    })
    .filter(({ files }) => files.length > 0);
}

/** An agent with no folder has no scenarios, which the conformance suite reports. */
async function load(agent: string): Promise<{ agent: string; scenarios: Scenario[] } & Expectations> {
  const root = join(RECORDINGS, agent);
  if (!existsSync(root)) return { agent, scenarios: [], channels: {}, differences: [] };
  const expectations = expectationsSchema.parse(parse(readFileSync(join(root, 'expectations.yml'), 'utf8')));
  const converter = join(root, 'truth.ts');
  const convert = existsSync(converter) ? (await import(converter)).default : (truth: Truth) => truth;
  const database = expectations.channels.database && (await import(join(root, 'database.ts')));
  const scenarios = scenariosOf(agent).map((name) => {
    const folder = join(root, name);
    const truth = convert(JSON.parse(readFileSync(join(folder, 'truth.json'), 'utf8')), folder);
    return { agent, name, folder, truth, channels: channelsIn(folder, name, expectations, database) };
  });
  return { agent, scenarios, ...expectations };
}

export const RECORDED = await Promise.all(FORMATS.map(load));

export const unpackedName = (path: string) => path.replace(/\.(?:gz|zst)$/, '');

export function unpacked(path: string): Buffer {
  const bytes = readFileSync(path);
  if (path.endsWith('.gz')) return gunzipSync(bytes);
  return path.endsWith('.zst') ? Buffer.from(decompress(bytes)) : bytes;
}

/** A channel's files as `replay` takes them. It reads no gzip, which only keeps the repository small. */
export function pathsOf({ folder }: Scenario, { files, database }: Channel): string[] {
  if (database) return [database.databaseAt(folder, scratchFolder())];
  return files.map((file) =>
    file.endsWith('.gz')
      ? append(join(scratchFolder(), unpackedName(file)), unpacked(join(folder, file)))
      : join(folder, file),
  );
}

/** Copies of a channel's files as they stood at a checkpoint, with that time. */
export function pathsAt({ folder }: Scenario, channel: Channel, checkpoint: Checkpoint): string[] {
  if (channel.database) return [channel.database.databaseAt(folder, scratchFolder(), checkpoint)];
  const { at, lines, documents = {} } = checkpoint;
  const logs = channel.files
    .filter((file) => lines[file] ?? lines[unpackedName(file)])
    .map((file) => {
      const all = unpacked(join(folder, file)).toString().split('\n');
      return [unpackedName(file), all.slice(0, lines[file] ?? lines[unpackedName(file)])] as const;
    });
  const scratch = scratchFolder();
  return [...Object.entries(documents).filter(([file]) => channel.pattern.test(file)), ...logs].map(
    ([file, content]) => {
      const path = append(join(scratch, file), content);
      utimesSync(path, new Date(at), new Date(at));
      return path;
    },
  );
}
