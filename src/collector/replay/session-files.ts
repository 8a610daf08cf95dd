// The files and databases that `serve` would follow, and which of them may tell of one session. A history can be
// gigabytes, so names and first lines choose them.
import { closeSync, openSync, readSync } from 'node:fs';
import { dirname, relative } from 'node:path';
import { agentNamed } from '../../agents/index.ts';
import type { Environment } from '../../agents/kit/agent.ts';
import { attempt } from '../../base/errors.ts';
import { statIfThere, withSlashes } from '../../base/paths.ts';
import type { Config } from '../../config/schema.ts';
import { databaseRoots } from '../../ingest/database/roots.ts';
import { Finder, type Root } from '../../ingest/files/finder.ts';
import { stemOf } from '../../ingest/files/names.ts';
import { isDocument } from '../../ingest/files/read-file.ts';
import { oldestFirst } from '../../ingest/files/read-queue.ts';
import { configuredRoots } from '../../ingest/files/roots.ts';
import type { ListedFile } from '../sources/files.ts';

export interface Place {
  config: Config;
  home: string;
  env: Environment;
  onUnreadable(path: string, error: unknown): void;
}

/** Some agents put only this much of the id in a file's name. */
const NAMED_LENGTH = 8;
const ID_WITHIN_BYTES = 8192;
const COPY_WITHIN_BYTES = 131_072;
const MOMENT = /"\d{4}-\d\d-\d\dT[\d:]{8}\.\d+Z"/g;

/** Empty for a file that was last written before `since`, or cannot be read. */
function headOf(path: string, since: number, bytes: number): string {
  const read = (): string => {
    const stats = statIfThere(path);
    if (!stats?.isFile() || stats.mtimeMs < since) return '';
    const head = Buffer.allocUnsafe(bytes);
    const descriptor = openSync(path, 'r');
    try {
      return head.toString('latin1', 0, readSync(descriptor, head));
    } finally {
      closeSync(descriptor);
    }
  };
  return attempt(read) ?? '';
}

export class SessionFiles {
  private readonly all: Map<string, Root>;

  constructor(private readonly place: Place) {
    this.all = this.find(configuredRoots(place.config, place.home, place.env));
  }

  /** Those named for an id with this start; the registries; and the configured sources, which may hold any session. */
  namedFor(start: string): ListedFile[] {
    const { config, home, env } = this.place;
    const sourced = this.find(configuredRoots({ ...config, discover: false }, home, env));
    const name = start.slice(0, NAMED_LENGTH);
    return this.listed((path, { folder, format }) => {
      if (path.includes(name, folder.length) || isDocument(path, format)) return true;
      return sourced.has(path) && !agentNamed(format ?? '')?.discovery?.files.test(withSlashes(relative(folder, path)));
    });
  }

  /** Those of `format`, written since then, that begin by naming the session: its subagents, or a file that was renamed. */
  mentioning(id: string, format?: string, since = 0): ListedFile[] {
    const mentions = (path: string): boolean => headOf(path, since, ID_WITHIN_BYTES).includes(`"${id}`);
    return this.listed((path, root) => (format ?? root.format) === root.format && mentions(path));
  }

  /** Those beside these files that begin with rows of the same moments. A fork is a copy, whose history counts once. */
  sharingHistory(paths: string[], since: number): ListedFile[] {
    const momentsIn = (path: string): string[] => headOf(path, since, COPY_WITHIN_BYTES).match(MOMENT) ?? [];
    const folders = new Set(paths.map((path) => dirname(path)));
    const moments = new Set(paths.flatMap(momentsIn));
    return this.listed((path) => folders.has(dirname(path)) && momentsIn(path).some((moment) => moments.has(moment)));
  }

  everything(): ListedFile[] {
    return this.listed(() => true);
  }

  databases(): [path: string, format: string][] {
    const { config, home, env } = this.place;
    return [...this.find(databaseRoots(config, home, env))].map(([path, { format = '' }]) => [path, format]);
  }

  private find(roots: Root[]): Map<string, Root> {
    const found = new Map<string, Root>();
    new Finder(roots, {
      found: (path, root) => void found.set(path, found.get(path) ?? root),
      unreadable: (path, _root, error) => void (error && this.place.onUnreadable(path, error)),
    }).checkAll();
    return found;
  }

  private listed(isWanted: (path: string, root: Root) => boolean): ListedFile[] {
    const files = [...this.all].flatMap(([path, root]) => {
      const stats = isWanted(path, root) ? attempt(() => statIfThere(path)) : undefined;
      if (!stats?.isFile()) return [];
      return { path, size: stats.size, format: root.format, origin: stemOf(path), modified: stats.mtimeMs };
    });
    return oldestFirst(files, ({ modified }) => modified);
  }
}
