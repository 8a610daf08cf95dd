// Finds the files that a collector would follow, and reads the recent ones into a state that is thrown away.
import { accessSync, constants } from 'node:fs';
import { reasonOf } from '../../base/errors.ts';
import { statIfThere } from '../../base/paths.ts';
import { newState } from '../../collector/new-state.ts';
import { OfflineFold } from '../../collector/replay/offline-fold.ts';
import { DatabaseFile } from '../../collector/sources/databases.ts';
import { FileList } from '../../collector/sources/files.ts';
import type { Batch, Take } from '../../collector/sources/source.ts';
import { UNKNOWN } from '../../fold/labels.ts';
import { NO_TALLY } from '../../fold/totals.ts';
import { addReading, noReading, type Reading } from '../../ingest/audit.ts';
import { filesOf } from '../../ingest/database/open.ts';
import { databaseRoots } from '../../ingest/database/roots.ts';
import { Finder, type Root } from '../../ingest/files/finder.ts';
import { isCompressed, stemOf } from '../../ingest/files/names.ts';
import { refusalOf } from '../../ingest/files/read-file.ts';
import { configuredRoots } from '../../ingest/files/roots.ts';
import { requireKnownCompression } from '../../ingest/files/unpack.ts';
import type { Setting } from './finding.ts';

export interface Lines extends Reading {
  /** The part in files that were written within the alert's window. A week of good files must not hide a new fault. */
  latest: Reading;
  /** The first damaged line, and the first file with unknown records. */
  damagedAt?: string;
  unknownIn?: string;
}

export interface Scan {
  roots: Root[];
  files: { path: string; root: Root; size: number; modified: number }[];
  /** Causes, by path. */
  unreadable: Map<string, string>;
  byFormat: Map<string, Lines>;
  unpricedModels: Set<string>;
  hasCalls: boolean;
}

/** Older files say nothing of today's agent versions and models, and there may be gigabytes of them. */
export const RECENT_DAYS = 7;

function findFiles(scan: Scan): void {
  const found = new Map<string, Root>();
  const finder = new Finder(scan.roots, {
    found: (path, root) => void found.set(path, found.get(path) ?? root),
    unreadable: (path, _root, error) => void (error && scan.unreadable.set(path, reasonOf(error))),
  });
  finder.checkAll();
  // A folder that only has the name of an agent's home is not worth a mention.
  const used = new Set(found.values());
  scan.roots = finder.roots.filter((root) => used.has(root) || scan.roots.includes(root));
  for (const [path, root] of found) {
    try {
      const stats = statIfThere(path);
      const refusal = stats && refusalOf(stats);
      if (refusal) throw refusal;
      if (!stats?.isFile()) continue;
      scan.files.push({ path, root, size: stats.size, modified: stats.mtimeMs });
      accessSync(path, constants.R_OK);
      if (isCompressed(path)) requireKnownCompression(path);
    } catch (error) {
      scan.unreadable.set(path, reasonOf(error));
    }
  }
}

function countLines({ byFormat }: Scan, { decoded, place: path }: Batch, isLatest: boolean): void {
  const { format = UNKNOWN } = decoded;
  const counts: Lines = byFormat.get(format) ?? { ...noReading(), latest: noReading() };
  byFormat.set(format, addReading(counts, decoded));
  if (isLatest) addReading(counts.latest, decoded);
  const [problem] = decoded.problems;
  if (problem) counts.damagedAt ??= `${path}:${problem.line} (${problem.cause})`;
  if (decoded.unknownRecords > 0) counts.unknownIn ??= path;
}

/** A database is read whole, however old, since only that shows whether its schema is known. */
async function scanDatabases(scan: Scan, roots: Root[], take: Take): Promise<void> {
  const found: Scan = { ...scan, roots, files: [] };
  findFiles(found);
  scan.roots.push(...found.roots);
  for (const file of found.files) {
    try {
      scan.files.push({ ...file, modified: filesOf(file.path).modified });
      await new DatabaseFile(file.path, file.root.format ?? UNKNOWN).read(take);
    } catch (error) {
      scan.unreadable.set(file.path, reasonOf(error));
    }
  }
}

export async function scanFiles({ config, home, env, now, onProgress }: Setting): Promise<Scan> {
  const roots = configuredRoots(config, home, env);
  const scan: Scan = {
    roots,
    files: [],
    unreadable: new Map(),
    byFormat: new Map(),
    unpricedModels: new Set(),
    hasCalls: false,
  };
  findFiles(scan);

  const state = newState({ ...config, details: false });
  state.tally = {
    ...NO_TALLY,
    add(name, [, , model = UNKNOWN], amount = 1) {
      if (name === 'model_calls_total') scan.hasCalls = true;
      if (name === 'model_unpriced_calls_total' && amount > 0) scan.unpricedModels.add(model);
    },
  };
  const recent = scan.files.filter(({ modified }) => now - modified < RECENT_DAYS * 86_400_000);
  const total = recent.reduce((sum, { size }) => sum + size, 0);
  let done = 0;
  const files = new FileList(
    recent.map(({ path, root, size }) => ({ path, size, format: root.format, origin: stemOf(path) })),
    {
      isFinal: false,
      onUnreadable(path, error) {
        if ((error as NodeJS.ErrnoException).code !== 'ENOENT') scan.unreadable.set(path, reasonOf(error));
      },
      onProgress(bytes) {
        done += bytes;
        onProgress?.(done, total);
      },
    },
  );
  const latest = new Set<unknown>(
    recent.flatMap(({ path, modified }) => (now - modified < config.alerts.blind.window ? path : [])),
  );
  const folding = new OfflineFold(state);
  const take: Take = (batch) => {
    countLines(scan, batch, latest.has(batch.place));
    folding.take(batch);
  };
  await files.read(take);
  await scanDatabases(scan, databaseRoots(config, home, env), take);
  folding.finish();
  return scan;
}
