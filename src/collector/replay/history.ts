// Folds a whole history once, for `usage` and `backfill`: the given paths, or all that `serve` would find.
import type { FleetState } from '../../fold/state.ts';
import { PackedTable } from '../../store/packed-table.ts';
import { DatabaseFile } from '../sources/databases.ts';
import { FileList } from '../sources/files.ts';
import type { Batch, Take } from '../sources/source.ts';
import { OfflineFold } from './offline-fold.ts';
import { type ReplayOptions, readPaths } from './replay.ts';
import { type Place, SessionFiles } from './session-files.ts';

export interface History extends Place, Pick<ReplayOptions, 'onDamage' | 'onProgress' | 'savesMemory'> {
  /** With none, everything that `serve` would find is read. */
  paths: readonly string[];
  now: number;
}

async function readDiscovered(history: History, take: Take): Promise<void> {
  const { onUnreadable, onDamage, onProgress, savesMemory } = history;
  const found = new SessionFiles(history);
  const files = found.everything();
  const total = files.reduce((sum, { size }) => sum + size, 0);
  let done = 0;
  const takeAndReport = (batch: Batch): void => {
    const { problems, badLines } = batch.decoded;
    if (badLines > 0) onDamage?.(batch.place ?? '', problems, badLines);
    onProgress?.(done, total);
    take(batch);
  };
  // Agents may be writing, so half a last line is no damage.
  await new FileList(files, { isFinal: false, savesMemory, onUnreadable, onProgress: (bytes) => (done += bytes) }).read(
    takeAndReport,
  );
  for (const [path, format] of found.databases()) {
    await new DatabaseFile(path, format).read(takeAndReport).catch((error) => onUnreadable(path, error));
  }
}

const UNPACKED_SESSIONS = 256;

/** Packs all but the latest sessions. One that has more events resumes intact. */
function packOldSessions({ sessions, forgotten }: FleetState): void {
  if (!(forgotten instanceof PackedTable) || sessions.size < 2 * UNPACKED_SESSIONS) return;
  for (const [key, session] of sessions) {
    if (sessions.size <= UNPACKED_SESSIONS) break;
    sessions.delete(key);
    forgotten.set(key, session);
  }
  forgotten.pack(() => true, Number.POSITIVE_INFINITY);
  // Nothing here is ever saved.
  sessions.changed.clear();
  forgotten.changed.clear();
}

/** Events after `until` are left out. Those that carry no time take that of their file, as they do in `serve`. */
export async function foldHistory(
  state: FleetState,
  history: History,
  until = Number.POSITIVE_INFINITY,
): Promise<void> {
  const folding = new OfflineFold(state, until);
  const take = ({ writtenAt = history.now, ...batch }: Batch): void => {
    const isLater = writtenAt > until && batch.decoded.events.every(({ time }) => time === undefined);
    if (!isLater) folding.take({ ...batch, writtenAt });
    packOldSessions(state);
  };
  await (history.paths.length > 0 ? readPaths(history.paths, history, take) : readDiscovered(history, take));
  folding.finish();
}
