// Agents' homes as roots: those at known paths, and searches of a user's home for those that only a glob describes.

import { readFileSync, statSync } from 'node:fs';
import { isAbsolute, join, resolve } from 'node:path';
import picomatch from 'picomatch';
import { AGENTS } from '../../agents/index.ts';
import { type Agent, type Environment, folderIn } from '../../agents/kit/agent.ts';
import { asName, asObject } from '../../agents/kit/json.ts';
import { abbreviate } from '../../base/paths.ts';
import type { Root } from './finder.ts';

export interface User {
  home: string;
  env: Environment;
}

/** The folders of a user's home that a variable can move. */
const MOVABLE = { XDG_CONFIG_HOME: '.config', APPDATA: 'AppData/Roaming', LOCALAPPDATA: 'AppData/Local' };

/** Globs that are matched a folder at a time, so that a search enters only the folders that can lead to a match. */
class FolderGlobs {
  private readonly globs: RegExp[][];

  constructor(globs: readonly string[] = []) {
    this.globs = globs.map((glob) => glob.split('/').map((step) => picomatch.makeRe(step, { dot: true })));
  }

  /** Whether a match can lie below the folder. */
  leadsOn(folder: string): boolean {
    const names = folder.split('/');
    return this.globs.some((steps) => names.length < steps.length && names.every((name, i) => steps[i]?.test(name)));
  }

  /** The rest of a path that starts with a match. It is empty for the match itself. */
  rest(path: string): string | undefined {
    const names = path.split('/');
    const match = this.globs.find(
      (steps) => steps.length <= names.length && steps.every((step, i) => step.test(names[i] as string)),
    );
    return match && names.slice(match.length).join('/');
  }

  matches(folder: string): boolean {
    const names = folder.split('/');
    return this.globs.some((steps) => names.length === steps.length && names.every((name, i) => steps[i]?.test(name)));
  }
}

function isIn(tops: readonly string[] | undefined, folder: string): boolean {
  return tops?.some((top) => `${folder}/`.startsWith(`${top}/`)) ?? false;
}

export function homeRoot({ name: format, discovery }: Agent, folder: string, userHome: string): Root {
  const name = abbreviate(folder, userHome);
  return {
    name,
    folder,
    format,
    profile: name,
    enters: (below) => isIn(discovery?.folders, below),
    accepts: (file) => discovery?.files.test(file) ?? false,
  };
}

function otherHomeRoot(agent: Agent, folder: string, userHome: string): Root {
  const root = homeRoot(agent, folder, userHome);
  return { ...root, accepts: (file) => root.accepts(file) && (agent.discovery?.otherFiles?.test(file) ?? true) };
}

/** One root for all of an app's tasks. There may be thousands, and the top folders of every root are polled often. */
function tasksRoot(agent: Agent, folder: string, userHome: string): Root {
  const root = homeRoot(agent, folder, userHome);
  const { homes, folders } = agent.discovery?.taskHomes ?? {};
  const tasks = new FolderGlobs(homes);
  return {
    ...root,
    enters: (below) => tasks.leadsOn(below) || tasks.matches(below) || isIn(folders, tasks.rest(below) ?? ''),
    accepts: (file) => root.accepts(tasks.rest(file) ?? ''),
  };
}

function movedRoot(agent: Agent, folder: string, userHome: string): Root {
  const root = homeRoot(agent, folder, userHome);
  const top = agent.discovery?.folders[0];
  // It may be any folder of the user's, so the search goes no deeper than its own files.
  return { ...root, enters: () => false, accepts: (file) => root.accepts(`${top}/${file}`) };
}

/** A relative folder lies in each project, and so cannot be found from here. */
function foldersInSettings({ discovery }: Agent, { home, env }: User): string[] {
  if (!discovery?.folderSetting) return [];
  const { file, key } = discovery.folderSetting;
  const folders = discovery.homes(home, env).flatMap((folder) => folderIn(settingIn(join(folder, file), key), home));
  return folders.filter((folder) => isAbsolute(folder));
}

function settingIn(path: string, key: string): string | undefined {
  try {
    // Reading a pipe would never return.
    return statSync(path).isFile() ? asName(asObject(JSON.parse(readFileSync(path, 'utf8')))?.[key]) : undefined;
  } catch {
    // The agent too goes on with its defaults if the file is missing or damaged.
    return undefined;
  }
}

export function knownHomes(users: readonly User[], userHome: string): Root[] {
  return AGENTS.flatMap((agent) => {
    const pathsOf = (kind: 'homes' | 'movedFolders'): string[] => {
      const paths = users.flatMap(({ home, env }) => agent.discovery?.[kind]?.(home, env) ?? []);
      if (kind === 'movedFolders') paths.push(...users.flatMap((user) => foldersInSettings(agent, user)));
      return [...new Set(paths.map((path) => resolve(path)))];
    };
    return [
      ...pathsOf('homes').map((home) => homeRoot(agent, home, userHome)),
      ...pathsOf('movedFolders').map((folder) => movedRoot(agent, folder, userHome)),
    ];
  });
}

/** One search serves every agent, and polls only folders that exist, so a place that is not in use costs nothing. */
export function searchesOf({ home, env }: User, userHome: string): Root[] {
  const places = AGENTS.flatMap((agent) => [
    { agent, globs: new FolderGlobs(agent.discovery?.otherHomes), rootOf: otherHomeRoot },
    { agent, globs: new FolderGlobs(agent.discovery?.taskHomes?.apps), rootOf: tasksRoot },
  ]);
  /** `prefix` is the path in a user's home that the folder stands for. */
  const search = (folder: string, prefix: string): Root => ({
    name: abbreviate(folder, userHome),
    folder,
    enters: (below) => places.some(({ globs }) => globs.leadsOn(prefix + below)),
    accepts: () => false,
    rootsAt(below) {
      const place = places.find(({ globs }) => globs.matches(prefix + below));
      return place ? [place.rootOf(place.agent, join(folder, below), userHome)] : [];
    },
  });
  const moved = Object.entries(MOVABLE).flatMap(([variable, usual]) => {
    const folder = env[variable];
    return folder && resolve(folder) !== resolve(home, usual) ? search(resolve(folder), `${usual}/`) : [];
  });
  return [search(resolve(home), ''), ...moved];
}
