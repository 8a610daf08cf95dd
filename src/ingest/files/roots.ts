// Where to look: agents' homes and the user's sources, each as a folder with a test for what lies below it.

import { existsSync, readdirSync, realpathSync } from 'node:fs';
import { basename, dirname, join, parse, resolve, sep } from 'node:path';
import picomatch from 'picomatch';
import { agentNamed } from '../../agents/index.ts';
import type { Environment } from '../../agents/kit/agent.ts';
import { attempt } from '../../base/errors.ts';
import { withSlashes } from '../../base/paths.ts';
import type { Config } from '../../config/schema.ts';
import { isServer, type Source } from '../../config/values.ts';
import type { Root } from './finder.ts';
import { homeRoot, knownHomes, searchesOf, type User } from './homes.ts';
import { isDatabasePart, livePath, unpackedPath } from './names.ts';
import { isDocument } from './read-file.ts';

const LOG_FILE = /\.(?:jsonl|ndjson|log|sse)(?:\.record)?$/i;
/** What `sed -i`, `rsync` and editors write before it takes a file's place. Reading it would count that file twice. */
const DRAFT = /(?:^|\/)(?:sed\w{6}|\.[^/]+\.(?:jsonl|ndjson|log|sse)\.\w{6})$|\.(?:tmp|temp|sw[op])$/;
const NEVER_SEARCHED = /(?:^|\/)(?:node_modules|\.git)$/;

function matchesIn(folder: string, pattern: string): string[] {
  if (!picomatch.scan(pattern).isGlob) return [join(folder, pattern)];
  const matches = picomatch(pattern);
  // A file, or a folder that is missing or closed to us, holds no homes.
  const names = attempt(() => readdirSync(folder)) ?? [];
  return names.flatMap((name) => (name === pattern || matches(name) ? join(folder, name) : []));
}

export function expandGlob(pattern: string): string[] {
  const { root } = parse(pattern);
  const steps = pattern.slice(root.length).split(sep);
  return steps.reduce((folders, step) => folders.flatMap((folder) => matchesIn(folder, step)), [root]);
}

function realPath(path: string): string {
  return attempt(() => realpathSync(path)) ?? path;
}

/** The homes that absolute paths and globs name, each once however it is linked, and without the collector's own. */
export function otherHomes(patterns: string[], userHome: string): string[] {
  const byRealPath = new Map(patterns.flatMap(expandGlob).map((home) => [realPath(home), home]));
  byRealPath.delete(realPath(userHome));
  return [...byRealPath.values()];
}

/** A search for the homes that come to match a pattern. `known` are those that have roots already. */
export function laterHomes(
  pattern: string,
  known: readonly string[],
  userHome: string,
  rootsOf: (user: User) => Root[],
): Root[] {
  const { base, glob, isGlob } = picomatch.scan(withSlashes(pattern));
  if (!isGlob) return [];
  const folder = resolve(base);
  const steps = glob.split('/').map((step) => ({ step, matches: picomatch(step) }));
  const taken = new Set([userHome, ...known].flatMap((home) => [home, realPath(home)]));
  /** How many steps of the pattern are left, or -1 if the folder is not on its way. */
  const stepsLeft = (below: string): number => {
    const names = below.split('/');
    const isOnWay = names.every((name, i) => name === steps[i]?.step || steps[i]?.matches(name));
    return isOnWay ? steps.length - names.length : -1;
  };
  const rootsAt = (below: string): Root[] => {
    const user = { home: join(folder, below), env: {} };
    if (stepsLeft(below) !== 0 || taken.has(user.home) || taken.has(realPath(user.home))) return [];
    return rootsOf(user);
  };
  return [{ name: pattern, folder, enters: (below) => stepsLeft(below) > 0, accepts: () => false, rootsAt }];
}

/** Every log below a folder. Other JSON files are never opened, since agents keep credentials in them. */
export function folderRoot(folder: string, format: string | undefined): Root {
  return {
    name: folder,
    folder,
    format,
    enters: (below) => !NEVER_SEARCHED.test(below),
    accepts: (file) => LOG_FILE.test(unpackedPath(file)) || isDocument(join(folder, file), format),
  };
}

/** Also takes the rotations of its logs. A running collector has read those under their first name. */
export function withRotations(root: Root): Root {
  return { ...root, accepts: (file) => root.accepts(file) || LOG_FILE.test(livePath(file)) };
}

export function globRoot(pattern: string, format: string | undefined): Root | undefined {
  const { base, glob, isGlob } = picomatch.scan(withSlashes(pattern));
  if (!isGlob || existsSync(pattern)) return undefined;
  const depth = glob.includes('**') ? Number.POSITIVE_INFINITY : glob.split('/').length;
  const matches = picomatch(glob, { dot: true });
  const { accepts: isLog, enters } = folderRoot(resolve(base), format);
  const isInMatchedFolder = picomatch(`${glob}/**`, { dot: true });
  const isLeftOut = (file: string): boolean => file.endsWith('.key') || (DRAFT.test(file) && !DRAFT.test(glob));
  return {
    name: pattern,
    folder: resolve(base),
    format,
    enters: (below) => enters(below) && (below.split('/').length < depth || isInMatchedFolder(below)),
    accepts: (file) => !isLeftOut(file) && (matches(file) || (isInMatchedFolder(file) && isLog(file))),
  };
}

/** A path that does not exist yet may become a file or a folder, so both are watched for. */
function sourceRoots({ format, path }: Source, userHome: string): Root[] {
  const agent = agentNamed(format);
  const isHome = agent?.discovery?.folders.some((top) => existsSync(join(path, top)));
  const logs = folderRoot(path, format);
  if (agent && isHome) return [homeRoot(agent, path, userHome), { ...logs, enters: () => false }];
  const glob = globRoot(path, format);
  const hasLines = (file: string): boolean => !(agent?.database && isDatabasePart(file));
  if (glob) return [{ ...glob, accepts: (file) => glob.accepts(file) && hasLines(file) }];
  const accepts = (file: string): boolean => file === basename(path) && hasLines(file);
  return [logs, { name: path, folder: dirname(path), format, enters: () => false, accepts }];
}

/** Everywhere that a collector with this config looks. */
export function configuredRoots({ discover, homes, sources }: Config, userHome: string, env: Environment): Root[] {
  const named = sources.filter((source) => source.path !== '-' && !isServer(source));
  const sourced = named.flatMap((each) => sourceRoots(each, userHome));
  if (!discover) return sourced;
  // The collector's variables say nothing of where other users keep their agents.
  const others = otherHomes(homes, userHome);
  const users = [{ home: userHome, env }, ...others.map((home) => ({ home, env: {} }))];
  const searches = users.flatMap((user) => searchesOf(user, userHome));
  const rootsOf = (user: User): Root[] => [...knownHomes([user], userHome), ...searchesOf(user, userHome)];
  // Searches come last, so that a home that they find too keeps the name that it was given.
  return [
    ...knownHomes(users, userHome),
    ...sourced,
    ...searches,
    ...homes.flatMap((glob) => laterHomes(glob, others, userHome, rootsOf)),
  ];
}
