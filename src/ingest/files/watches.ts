// Watches the folders that hold the most polled files, so that those files need polling only as a safety net.

import { type FSWatcher, type Stats, statfsSync, statSync, watch } from 'node:fs';
import { basename, dirname, join } from 'node:path';
import { attempt } from '../../base/errors.ts';
import { RoundRobin } from './round-robin.ts';

export interface WatchedFolder {
  path: string;
  /** How many followed files it holds. */
  files: number;
  /** It has held a hot file since the folders to watch were last chosen. */
  isLive: boolean;
  watch?: Watch;
}

/** A folder that is watched again gets a new one, since its files may have changed in between. */
export interface Watch {
  watcher: FSWatcher;
  device: number;
  inode: number;
}

/** A user's programs share as few as 8,192 inotify watches. */
export const MAX_WATCHES = 512;
/** Beyond this, polling is cheaper. It is also far below the length at which the kernel's queue drops events. */
const MAX_EVENTS_PER_POLL = 1000;
const CHOOSE_MS = 60_000;
const VERIFY_ROUND_MS = 15_000;
/**
 * ext4, XFS, Btrfs, ZFS, F2FS, bcachefs, tmpfs and overlayfs, by the numbers in statfs(2). Network mounts and a virtual
 * machine's shared folders accept a watch, and then say nothing of what is written from the other side.
 */
const LOCAL_TYPES = new Set([
  0xef53, 0x58465342, 0x9123683e, 0x2fc12fc1, 0xf2f52010, 0xca451a4e, 0x1021994, 0x794c7630,
]);

export class Watches {
  private readonly folders = new Map<string, WatchedFolder>();
  private readonly watched = new Set<WatchedFolder>();
  private readonly turns = new RoundRobin(this.watched);
  private readonly silentDevices = new Set<number>();
  private reported = new Set<string>();
  private events = 0;
  private sinceChoiceMs = 0;
  /** The changes that polling found first, by path, with how many polls each has waited for its event. */
  private readonly unreported = new Map<string, { device: number; polls: number }>();
  /** macOS reports nothing while a writer keeps its file open, and on Windows a watch keeps folders from being moved. */
  private isOn = process.platform === 'linux';

  /** Counts a file in, and returns its folder. */
  add(file: string): WatchedFolder {
    const path = dirname(file);
    let folder = this.folders.get(path);
    if (!folder) {
      folder = { path, files: 0, isLive: false, watch: undefined };
      this.folders.set(path, folder);
      this.open(folder);
    }
    folder.files++;
    return folder;
  }

  remove(folder: WatchedFolder): void {
    if (--folder.files > 0) return;
    this.close(folder);
    this.folders.delete(folder.path);
  }

  /** The watch that will report a file's next change. A write through a link is reported to the other name's folder. */
  covering({ watch: current }: WatchedFolder, lstats: Stats): Watch | undefined {
    return lstats.isFile() && lstats.nlink === 1 && lstats.dev === current?.device ? current : undefined;
  }

  /** Polling found a change. Unless its event follows, nothing on that file system is watched any more. */
  expectEvent(path: string, { device }: Watch): void {
    if (!this.reported.has(path) && !this.unreported.has(path)) this.unreported.set(path, { device, polls: 0 });
  }

  /** Calls `check` with each path that was reported since the last call. */
  drain(check: (path: string) => void): void {
    for (const path of this.reported) check(path);
    if (this.reported.size > 0) this.reported = new Set();
    this.events = 0;
    for (const [path, change] of this.unreported) {
      // Between two calls the event loop has always had a turn to deliver it.
      if (++change.polls < 2) continue;
      this.unreported.delete(path);
      this.silentDevices.add(change.device);
      for (const folder of this.watched) if (folder.watch?.device === change.device) this.close(folder);
    }
  }

  /** To be called about once a second. */
  maintain(elapsedMs: number): void {
    this.verify(elapsedMs / VERIFY_ROUND_MS);
    this.sinceChoiceMs += elapsedMs;
    if (this.sinceChoiceMs >= CHOOSE_MS) this.choose();
  }

  stop(): void {
    this.isOn = false;
    this.closeAll();
  }

  /**
   * A watch stays with its folder when one above it is moved, linked elsewhere or mounted over, and says nothing.
   * This looks for that in the live folders, and in this share of the others.
   */
  private verify(share: number): void {
    const due = new Set(this.turns.next(share));
    for (const folder of this.watched) {
      if (!folder.isLive && !due.has(folder)) continue;
      const stats = attempt(() => statSync(folder.path));
      if (stats?.ino !== folder.watch?.inode || stats?.dev !== folder.watch?.device) this.close(folder);
    }
  }

  /** Gives the watches to the live folders, and then to the fullest. One that failed or was closed is tried again. */
  private choose(): void {
    this.sinceChoiceMs = 0;
    const ranked = [...this.folders.values()].sort((a, b) => Number(b.isLive) - Number(a.isLive) || b.files - a.files);
    for (const folder of ranked.slice(MAX_WATCHES)) this.close(folder);
    for (const folder of ranked.slice(0, MAX_WATCHES)) this.open(folder);
    for (const folder of ranked) folder.isLive = false;
  }

  private open(folder: WatchedFolder): void {
    if (!this.isOn || folder.watch || this.watched.size >= MAX_WATCHES) return;
    // It fails if the folder has gone or the user's watches are used up, and the files are then polled.
    folder.watch = attempt(() => {
      const { dev: device, ino: inode } = statSync(folder.path);
      if (this.silentDevices.has(device) || !LOCAL_TYPES.has(statfsSync(folder.path).type)) return undefined;
      const watcher = watch(folder.path, { persistent: false }, (_, name) => this.hear(folder, name));
      return { watcher: watcher.on('error', () => this.close(folder)), device, inode };
    });
    if (folder.watch) this.watched.add(folder);
  }

  private hear(folder: WatchedFolder, name: string | null): void {
    if (++this.events > MAX_EVENTS_PER_POLL) this.closeAll();
    // An event of the folder itself, such as its removal, comes under its own name.
    else if (!name || name === basename(folder.path)) this.close(folder);
    else {
      const path = join(folder.path, name);
      this.reported.add(path);
      this.unreported.delete(path);
    }
  }

  private close(folder: WatchedFolder): void {
    if (!folder.watch) return;
    folder.watch.watcher.close();
    folder.watch = undefined;
    this.watched.delete(folder);
    for (const path of this.unreported.keys()) if (dirname(path) === folder.path) this.unreported.delete(path);
  }

  private closeAll(): void {
    for (const folder of this.watched) this.close(folder);
  }
}
