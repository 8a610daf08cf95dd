// Turns the paths given to `replay` into sources, in the order to read them.
import { createReadStream, realpathSync, type Stats, statSync } from 'node:fs';
import { join, resolve, sep } from 'node:path';
import { AGENTS, FORMATS } from '../../agents/index.ts';
import { reasonOf, UserError } from '../../base/errors.ts';
import { withSlashes } from '../../base/paths.ts';
import { isSqlite } from '../../ingest/database/open.ts';
import { databaseHomes, formatOfDatabase } from '../../ingest/database/roots.ts';
import { type Decoded, RecordDecoder } from '../../ingest/decoder.ts';
import { Finder, type Root } from '../../ingest/files/finder.ts';
import { knownHomes, searchesOf } from '../../ingest/files/homes.ts';
import { isCompressed, isDatabasePart, stemOf, unpackedPath } from '../../ingest/files/names.ts';
import { isDocument, refusalOf } from '../../ingest/files/read-file.ts';
import { oldestFirst } from '../../ingest/files/read-queue.ts';
import { folderRoot, globRoot, withRotations } from '../../ingest/files/roots.ts';
import { requireKnownCompression, UnknownCompression } from '../../ingest/files/unpack.ts';
import { DatabaseFile } from '../sources/databases.ts';
import { FileList, type ListedFile } from '../sources/files.ts';
import { decodeStream, pipeSource } from '../sources/pipe.ts';
import type { Source } from '../sources/source.ts';

/** A history can have tens of thousands of files, and a whole `Stats` for each is much of the memory. */
type FileFacts = Pick<Stats, 'size' | 'mtimeMs' | 'ino'> & { isFile: boolean };

function factsOf(stats: Stats): FileFacts {
  return { size: stats.size, mtimeMs: stats.mtimeMs, ino: stats.ino, isFile: stats.isFile() };
}

export interface ReplayInput {
  path: string;
  /** The argument that led to it. */
  given: string;
  /** Absent for standard input. */
  stats?: FileFacts;
  /** Why something that was found in a folder is not read. */
  refusal?: Error;
  /** Set for a database: whose it is. */
  databaseOf?: string;
}

export function unrecognised(given: string, format: string | undefined, detail = ''): UserError {
  const what = format === undefined ? "any agent's records" : `${format} records`;
  const remedy = `Give an agent's home folder or JSON lines in one of these formats: ${FORMATS.join(', ')}.`;
  return new UserError(`${given === '-' ? 'stdin' : given}: found nothing that reads as ${what}${detail}. ${remedy}`);
}

function cannotRead(path: string, error: unknown): UserError {
  return new UserError(`${path}: cannot read it: ${reasonOf(error)}. Check the path and its permissions.`);
}

function statOf(path: string, given: string): Stats {
  try {
    return statSync(path);
  } catch (error) {
    throw cannotRead(given, error);
  }
}

function refusalAt(path: string, stats: Stats): Error | undefined {
  try {
    if (stats.isFile() && isCompressed(path)) requireKnownCompression(path);
    return refusalOf(stats);
  } catch (error) {
    if (error instanceof UnknownCompression) return error;
    throw cannotRead(path, error);
  }
}

function filesBelow(roots: Root[], given: string, format?: string): ReplayInput[] {
  const inputs: ReplayInput[] = [];
  const finder = new Finder(roots, {
    found(path, root) {
      if (format !== undefined && root.format !== format) return;
      const stats = statSync(path, { throwIfNoEntry: false });
      if (stats && !stats.isDirectory())
        inputs.push({ path, given, stats: factsOf(stats), refusal: refusalAt(path, stats) });
    },
    unreadable(path, _root, error) {
      if (error) throw error instanceof UserError ? error : cannotRead(path, error);
    },
  });
  finder.checkAll();
  return inputs;
}

function logsBelow(root: Root, given: string): ReplayInput[] {
  const inputs = filesBelow([root], given);
  // In an agent's home, the logs that are not its sessions are caches, plug-ins and copies.
  const start = join(root.folder, sep).length;
  const isSession = ({ path }: ReplayInput): boolean =>
    AGENTS.some((agent) => agent.discovery?.files.test(withSlashes(path.slice(start))));
  const isOnTop = ({ path }: ReplayInput): boolean => !path.includes(sep, start);
  return inputs.some(isSession) ? inputs.filter((input) => isSession(input) || isOnTop(input)) : inputs;
}

/** Where programs keep their own data in a user's home. */
const PROGRAM_DATA = /^(?:\.|(?:Library|AppData)$)/;

/** In a user's home, the sessions that `serve` would find stand for all that lies in programs' own folders. */
function logsOfFolder(folder: string, given: string, format: string | undefined): ReplayInput[] {
  const user = { home: folder, env: {} };
  const homes = [...knownHomes([user], folder), ...searchesOf(user, folder)];
  const sessions = filesBelow([...homes, ...databaseHomes(user, folder)], given, format);
  const logs = withRotations(folderRoot(folder, format));
  const isDatabase = (file: string): boolean => formatOfDatabase(file, format) !== undefined;
  // Beside a database lie the agent's own log and its copies of the user's projects.
  const databases = filesBelow([{ ...logs, enters: () => false, accepts: isDatabase }], given);
  if (databases.length > 0) return [...databases, ...sessions, ...logsBelow({ ...logs, enters: () => false }, given)];
  const root: Root = { ...logs, accepts: (file) => logs.accepts(file) || isDatabase(file) };
  if (sessions.length === 0) return logsBelow(root, given);
  const enters = (below: string): boolean => !PROGRAM_DATA.test(below) && root.enters(below);
  return [...sessions, ...logsBelow({ ...root, enters }, given)];
}

function expand(given: string, format: string | undefined): ReplayInput[] {
  if (given === '-') return [{ path: given, given }];
  const path = resolve(given);
  const glob = globRoot(path, format);
  if (!glob && !statOf(path, given).isDirectory()) return [{ path, given, stats: factsOf(statOf(path, given)) }];
  const inputs = glob ? logsBelow(glob, given) : logsOfFolder(path, given, format);
  const [first] = inputs;
  if (!first) throw unrecognised(given, format);
  if (inputs.every(({ refusal }) => refusal)) throw cannotRead(first.path, first.refusal);
  return oldestFirst(inputs, ({ stats }) => stats?.mtimeMs ?? 0);
}

/** A file may have been reached by several paths. Following links is slow, and needed only where inodes agree. */
function withoutRepeats(all: readonly ReplayInput[]): ReplayInput[] {
  const counts = new Map<number | undefined, number>();
  for (const { stats } of all) counts.set(stats?.ino, (counts.get(stats?.ino) ?? 0) + 1);
  const inputs = new Map<string, ReplayInput>();
  for (const input of all) {
    const { path, stats } = input;
    const key = stats?.isFile && counts.get(stats.ino) !== 1 ? realpathSync.native(path) : path;
    if (!inputs.has(key)) inputs.set(key, input);
  }
  return [...inputs.values()];
}

/** `gzip -k` and `zstd` leave the file that they compress, and give the copy its time. */
function withoutPackedCopies(inputs: readonly ReplayInput[]): ReplayInput[] {
  const secondOf = (stats?: FileFacts): number => Math.floor((stats?.mtimeMs ?? 0) / 1000);
  const seconds = new Map(inputs.map(({ path, stats }) => [path, secondOf(stats)]));
  return inputs.filter(({ path, stats }) => !isCompressed(path) || seconds.get(unpackedPath(path)) !== secondOf(stats));
}

/** Marks the databases, and drops the files that SQLite keeps beside them, which are read with them. */
function withDatabases(inputs: readonly ReplayInput[], format: string | undefined): ReplayInput[] {
  const keeper = AGENTS.find(({ name, database }) => database && (format ?? name) === name)?.name;
  const paths = new Set(inputs.map(({ path }) => path));
  return inputs.flatMap((input) => {
    const { path, given, stats } = input;
    // A folder or a glob may hold other programs' databases, so there only the agent's own names count.
    const isNamed = stats?.isFile && path === resolve(given) && isSqlite(path);
    const databaseOf = formatOfDatabase(path, format) ?? (isNamed ? keeper : undefined);
    if (databaseOf !== undefined) return { ...input, databaseOf };
    return isDatabasePart(path) && paths.has(path.replace(/-\w+$/, '')) ? [] : input;
  });
}

/** Documents come first: they say which process holds a session, and its logs then say what that process did. */
export function replayInputs(paths: readonly string[], format: string | undefined): ReplayInput[] {
  const found = withoutPackedCopies(withoutRepeats(paths.flatMap((given) => expand(given, format))));
  const inputs = withDatabases(found, format);
  const documents = new Set(inputs.filter(({ path }) => isDocument(path, format)));
  return [...documents, ...inputs.filter((input) => !documents.has(input))];
}

/** Files that follow one another make one source, so that threads can read ahead across them. */
export function sourcesOf(
  inputs: readonly ReplayInput[],
  { format, savesMemory }: { format?: string; savesMemory?: boolean },
  onProgress: (bytes: number) => void,
): Source[] {
  const fail = (path: string, error: unknown): never => {
    throw cannotRead(path, error);
  };
  const sources: Source[] = [];
  const uses = new Map<string, number>();
  let files: ListedFile[] = [];
  const endFiles = (): void => {
    sources.push(new FileList(files, { isFinal: true, onUnreadable: fail, onProgress, savesMemory }));
    files = [];
  };
  for (const { path, stats, databaseOf } of inputs) {
    if (databaseOf !== undefined) {
      endFiles();
      const database = new DatabaseFile(path, databaseOf);
      const done = (): void => onProgress(stats?.size ?? 0);
      sources.push({ read: (take) => database.read(take).then(done, (error) => fail(path, error)) });
      continue;
    }
    // A format that carries no session id takes the file's name, numbered where names would clash.
    const stem = stats ? stemOf(path) : 'stdin';
    const use = (uses.get(stem) ?? 0) + 1;
    uses.set(stem, use);
    const origin = use === 1 ? stem : `${stem}~${use}`;
    if (stats?.isFile) {
      files.push({ path, size: stats.size, format, origin });
      continue;
    }
    endFiles();
    const decoder = new RecordDecoder({ session: origin }, format);
    const open = (): AsyncIterable<Decoded> =>
      decodeStream(stats ? createReadStream(path) : process.stdin, decoder, false);
    sources.push(pipeSource(path, open, (error) => fail(path, error)));
  }
  endFiles();
  return sources;
}
