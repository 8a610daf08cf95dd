// What the state may not keep: where an old session worked, and the credentials in URLs that a release saved.
import { dropCredentials, withoutCredentials } from '../events/credentials.ts';
import type { Session } from '../fold/session.ts';
import type { FleetState } from '../fold/state.ts';
import type { KeyValueTable, Table } from '../fold/table.ts';
import { sumOf, type Total } from '../fold/totals.ts';
import type { CiReading } from '../probes/github/ci.ts';
import type { Streams } from './streams.ts';

const PLACES_KEPT_MS = 7 * 86_400_000;
/** What a decoder's state calls a folder, a branch or a lock file. */
const PLACE_FIELDS: ReadonlySet<string> = new Set(['cwd', 'directory', 'branch', 'lock_file']);

const placesOf = ({ cwd, branch, lockFile }: Session): string[] =>
  [cwd, branch, lockFile].flatMap((name) => name ?? []);

/**
 * Drops the folder, branch, lock file and pull requests of unlisted sessions that have been still for a week. All that
 * counting needs stays, and a session that resumes names its folder again.
 */
export function dropOldPlaces(
  { sessions, forgotten }: FleetState,
  { streams, ci }: { streams: Streams; ci: Table<CiReading> },
  now: number,
): void {
  const isOld = (time = 0): boolean => now - time >= PLACES_KEPT_MS;
  const kept = new Set([...sessions.values()].flatMap(placesOf));
  const dropped = new Set<string>();
  for (const [key, session] of forgotten) {
    const places = placesOf(session);
    const isDropped = isOld(session.lastEventAt) && places.length + session.pulls.length > 0;
    for (const place of places) (isDropped ? dropped : kept).add(place);
    if (!isDropped) continue;
    forgotten.set(key, { ...session, cwd: undefined, branch: undefined, lockFile: undefined, pulls: [] });
  }
  // One stream may carry many sessions, and so never be still itself.
  for (const [key, { detected, usedAt }] of streams) {
    const mustGo = (place: string): boolean => !kept.has(place) && (isOld(usedAt) || dropped.has(place));
    if (dropPlaces(detected?.state, mustGo)) streams.changed.add(key);
  }
  // The probe drops its own readings, but only while GitHub is configured.
  for (const [key, { readAt }] of ci) if (isOld(readAt)) ci.delete(key);
}

/** Works in place, since a feed holds the same object. Returns whether it dropped any. */
function dropPlaces(state: unknown, mustGo: (place: string) => boolean): boolean {
  if (typeof state !== 'object' || state === null) return false;
  let hasDropped = false;
  for (const [name, field] of Object.entries(state)) {
    const isGoing = PLACE_FIELDS.has(name) && typeof field === 'string' && mustGo(field);
    if (isGoing) Object.assign(state, { [name]: undefined });
    if (isGoing || dropPlaces(field, mustGo)) hasDropped = true;
  }
  return hasDropped;
}

/** Cleans a loaded checkpoint as its events would be cleaned today. Series that become one are added up. */
export function dropSavedCredentials(state: FleetState, streams: Streams): void {
  const { sessions, forgotten, waiting, timelines, totals } = state;
  const keyedById: KeyValueTable<unknown>[] = [sessions, forgotten, waiting, timelines, streams];
  for (const table of [...Object.values(state.tables), streams] as KeyValueTable<unknown>[]) {
    for (const key of [...table.keys()]) {
      const value = table.get(key);
      if (!/:\/\/|"url"/.test(key + JSON.stringify(value))) continue;
      if (typeof value === 'object' && value !== null) dropCredentials(value);
      const cleanKey = withoutCredentials(key, keyedById.includes(table));
      if (cleanKey !== key) table.delete(key);
      const other = table === totals.series && cleanKey !== key ? totals.series.get(cleanKey) : undefined;
      table.set(cleanKey, other === undefined ? value : sumOf(value as Total, other));
    }
  }
}
