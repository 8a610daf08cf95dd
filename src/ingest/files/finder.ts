// Finds files below the roots, now and as they appear, by polling folders' modification times.

import { type Dirent, readdirSync } from 'node:fs';
import { sep } from 'node:path';
import { attempt } from '../../base/errors.ts';
import { statIfThere } from '../../base/paths.ts';
import { inodeOf } from './fingerprint.ts';
import { RoundRobin } from './round-robin.ts';

export interface Root {
  /** What the user would call it. */
  name: string;
  folder: string;
  format?: string;
  /** The agent's home, for the `profile` label. */
  profile?: string;
  /** These three take a path below the folder, with forward slashes. */
  enters(folder: string): boolean;
  accepts(file: string): boolean;
  /** Makes this a search for agents' homes, with no files of its own. Gives the roots that a folder holds or is. */
  rootsAt?(folder: string): Root[];
}

export interface FinderEvents {
  /** Called again for a known file whenever its folder changes. */
  found(path: string, root: Root): void;
  /** With no error, the path has become readable, or is gone. */
  unreadable(path: string, root: Root, error?: unknown): void;
}

interface Folder {
  path: string;
  below: string;
  root: Root;
  parent?: Folder;
  children: Map<string, Folder>;
  depth: number;
  inode?: string;
  /** The modification time that the last listing is known to cover. */
  listed?: number;
  /** The latest change in it or below it. */
  activeAt: number;
}

/** A new session in a long-idle project must show at once, so folders this near a root are always checked. */
const SHALLOW_DEPTH = 2;
const RECENT_FOLDERS = 100;
const MAX_DEPTH = 24;
/** Some file systems keep whole seconds, so a later change can leave a fresh time as it is. */
const TIME_GRAIN_MS = 2000;

export class Finder {
  private readonly folders = new Set<Folder>();
  private readonly byPath = new Map<string, Folder>();
  /** The top folders of agents' homes, by `identityOf`. */
  private readonly byIdentity = new Map<string, Folder>();
  private readonly turns = new RoundRobin(this.folders);
  private readonly tops: Folder[];
  private watched?: Folder[];

  constructor(
    roots: readonly Root[],
    private readonly events: FinderEvents,
  ) {
    this.tops = roots.map((root) => this.add(root.folder, '', root));
  }

  /** The roots that can hold files: those given, and those that searches have found. */
  get roots(): Root[] {
    return [...this.folders].flatMap(({ below, root }) => (below === '' && !root.rootsAt ? root : []));
  }

  checkAll(): void {
    for (const folder of this.folders.size > this.tops.length ? [...this.folders] : this.tops) this.check(folder);
  }

  /** Checks the folders where news is likely, and this share of all the others. */
  checkSome(share: number): void {
    this.watched ??= this.likelyFolders();
    for (const folder of this.watched) this.check(folder);
    for (const folder of this.turns.next(share)) this.check(folder);
  }

  /** An old session that is resumed may start subagents, whose files go in the folder named after its own file. */
  watchFolderOf(file: string): void {
    const wake = (folder: Folder): void => {
      this.markActive(folder, Date.now());
      for (const child of folder.children.values()) wake(child);
    };
    const namesake = this.byPath.get(file.replace(/\.[^./\\]+$/, ''));
    if (namesake) wake(namesake);
  }

  private likelyFolders(): Folder[] {
    const all = [...this.folders];
    const deep = all.filter((folder) => folder.depth > SHALLOW_DEPTH).sort((a, b) => b.activeAt - a.activeAt);
    return [...all.filter((folder) => folder.depth <= SHALLOW_DEPTH), ...deep.slice(0, RECENT_FOLDERS)];
  }

  private add(path: string, below: string, root: Root, parent?: Folder): Folder {
    // The few folders on the way to a home are polled as often as its top.
    const depth = parent && !parent.root.rootsAt ? parent.depth + 1 : 0;
    const folder: Folder = { path, below, root, parent, children: new Map(), depth, activeAt: 0 };
    this.folders.add(folder);
    this.byPath.set(path, folder);
    this.watched = undefined;
    return folder;
  }

  private dropChildren(folder: Folder, kept?: ReadonlySet<string>): void {
    for (const [name, child] of folder.children) {
      if (kept?.has(name)) continue;
      this.dropChildren(child);
      folder.children.delete(name);
      this.folders.delete(child);
      this.byPath.delete(child.path);
      if (this.byIdentity.get(identityOf(child)) === child) this.byIdentity.delete(identityOf(child));
      this.events.unreadable(child.path, child.root);
      this.watched = undefined;
    }
  }

  private markActive(start: Folder, time: number): void {
    for (let folder: Folder | undefined = start; folder && folder.activeAt < time; folder = folder.parent) {
      folder.activeAt = time;
      if (this.watched && !this.watched.includes(folder)) this.watched = undefined;
    }
  }

  private check(folder: Folder): void {
    if (!this.folders.has(folder)) return;
    try {
      const stats = statIfThere(folder.path);
      // The change time also moves when permissions do.
      if (stats && stats.ctimeMs === folder.listed) return;
      folder.listed = undefined;
      folder.inode = stats && `${stats.dev}:${inodeOf(stats)}`;
      if (stats?.isDirectory() && !isLoop(folder) && this.claim(folder)) {
        const isFresh = Math.abs(Date.now() - stats.ctimeMs) < TIME_GRAIN_MS;
        this.list(folder);
        if (!isFresh) folder.listed = stats.ctimeMs;
        this.markActive(folder, stats.mtimeMs);
      } else {
        this.dropChildren(folder);
      }
      this.events.unreadable(folder.path, folder.root);
    } catch (error) {
      const isGone = (error as NodeJS.ErrnoException).code === 'ENOENT';
      // A folder that is closed to a search is not known to hold any agent's files.
      this.events.unreadable(folder.path, folder.root, isGone || folder.root.rootsAt ? undefined : error);
    }
  }

  /** Profiles often share folders through links. Only the first path to one is followed, while it leads there. */
  private claim(folder: Folder): boolean {
    if (folder.root.profile === undefined || folder.depth > SHALLOW_DEPTH) return true;
    const identity = identityOf(folder);
    const owner = this.byIdentity.get(identity);
    if (owner && owner !== folder && this.folders.has(owner) && owner.inode === folder.inode) return false;
    this.byIdentity.set(identity, folder);
    return true;
  }

  /** `key` names the child in its parent. */
  private enter(parent: Folder, key: string, path: string, below: string, root: Root): void {
    if (parent.children.has(key) || parent.depth >= MAX_DEPTH) return;
    const child = this.add(path, below, root, parent);
    parent.children.set(key, child);
    this.check(child);
  }

  private list(folder: Folder): void {
    const { root } = folder;
    const subfolders = new Set<string>();
    for (const entry of readdirSync(folder.path, { withFileTypes: true })) {
      const below = folder.below === '' ? entry.name : `${folder.below}/${entry.name}`;
      const path = folder.path.endsWith(sep) ? folder.path + entry.name : folder.path + sep + entry.name;
      if (!entry.isFile() && root.enters(below) && isFolder(entry, path)) {
        subfolders.add(entry.name);
        this.enter(folder, entry.name, path, below, root);
      } else if (!entry.isDirectory() && root.accepts(below)) {
        this.events.found(path, root);
      }
      const homes = entry.isFile() ? [] : (root.rootsAt?.(below) ?? []);
      for (const [i, home] of homes.length > 0 && isFolder(entry, path) ? homes.entries() : []) {
        // Under a key of its own, since a folder can be both a home and on the way to others.
        subfolders.add(`${entry.name}/${i}`);
        this.enter(folder, `${entry.name}/${i}`, home.folder, '', home);
      }
    }
    this.dropChildren(folder, subfolders);
  }
}

function isFolder(entry: Dirent, path: string): boolean {
  return entry.isSymbolicLink() ? attempt(() => statIfThere(path))?.isDirectory() === true : entry.isDirectory();
}

function identityOf({ root, below, inode }: Folder): string {
  return `${root.format}\n${below}\n${inode}`;
}

function isLoop(folder: Folder): boolean {
  for (let above = folder.parent; above; above = above.parent) if (above.inode === folder.inode) return true;
  return false;
}
