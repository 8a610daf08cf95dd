// Where agents' databases are. They are found as files are, but by roots of their own, since they are not read as lines.
import { basename, dirname, resolve } from 'node:path';
import { AGENTS, agentNamed } from '../../agents/index.ts';
import type { Environment } from '../../agents/kit/agent.ts';
import { abbreviate } from '../../base/paths.ts';
import type { Config } from '../../config/schema.ts';
import { isServer, type Source } from '../../config/values.ts';
import type { Root } from '../files/finder.ts';
import type { User } from '../files/homes.ts';
import { isDatabaseName } from '../files/names.ts';
import { globRoot, laterHomes, otherHomes } from '../files/roots.ts';

function rootIn(folder: string, name: string, format: string, accepts: Root['accepts']): Root {
  return { name, folder, format, enters: () => false, accepts };
}

const fileRoot = (path: string, name: string, format: string): Root =>
  rootIn(dirname(path), name, format, (file) => file === basename(path));

export function databaseHomes({ home, env }: User, userHome: string): Root[] {
  return AGENTS.flatMap(({ name: format, database }) => {
    if (!database) return [];
    const { folders, files } = database.places(home, env);
    const accepts = (file: string): boolean => database.names.test(file);
    return [
      ...folders.map((path) => rootIn(resolve(path), abbreviate(resolve(path), userHome), format, accepts)),
      ...files.map((path) => fileRoot(resolve(path), abbreviate(resolve(path), userHome), format)),
    ];
  });
}

/** The agent whose databases have such a name, among all agents or only `format`. */
export function formatOfDatabase(path: string, format: string | undefined): string | undefined {
  return AGENTS.find(({ name, database }) => (format ?? name) === name && database?.names.test(basename(path)))?.name;
}

function sourceRoots({ format, path }: Source): Root[] {
  const database = agentNamed(format)?.database;
  if (!database) return [];
  const glob = globRoot(path, format);
  if (glob) return [{ ...glob, accepts: (file) => isDatabaseName(file) && glob.accepts(file) }];
  if (isDatabaseName(path)) return [fileRoot(path, path, format)];
  return [rootIn(path, path, format, (file) => database.names.test(file))];
}

/** Everywhere that a collector with this config looks. */
export function databaseRoots({ discover, homes, sources }: Config, userHome: string, env: Environment): Root[] {
  const sourced = sources.filter((source) => source.path !== '-' && !isServer(source)).flatMap(sourceRoots);
  if (!discover) return sourced;
  const others = otherHomes(homes, userHome);
  const rootsOf = (user: User): Root[] => databaseHomes(user, userHome);
  return [
    ...sourced,
    ...[{ home: userHome, env }, ...others.map((home) => ({ home, env: {} }))].flatMap(rootsOf),
    ...homes.flatMap((glob) => laterHomes(glob, others, userHome, rootsOf)),
  ];
}
