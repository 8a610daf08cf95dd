import type { Config } from '../config/schema.ts';
import { Owners } from '../fold/owner.ts';
import type { Session } from '../fold/session.ts';
import { FleetState, type FoldSettings } from '../fold/state.ts';
import type { KeyValueTable } from '../fold/table.ts';
import { createModelTable } from '../prices/table.ts';
import { PackedTable } from '../store/packed-table.ts';

/** For a running collector. */
export function settingsOf({ models, limits, details, status, user, teams, homes }: Config): FoldSettings {
  return {
    models: createModelTable(models),
    owners: new Owners(user, teams),
    homes,
    maxLabelValues: limits.label_values,
    maxSeries: limits.series,
    // Raising `limits.sessions` alone must be enough to give that many sessions their series.
    listing: { maxSessions: Math.max(limits.listed_sessions, limits.sessions), limits: status },
    timelines: status,
    keepDetails: details,
  };
}

/** With no table for the sessions that it forgets, as in a replay, the state lists them all and keeps no timelines. */
export function newState(config: Config, forgotten?: KeyValueTable<Session>): FleetState {
  return new FleetState(forgotten ? settingsOf(config) : offlineSettings(config), forgotten);
}

/** For a history of which only the totals are wanted. Its old sessions can be packed, and none is ever dropped. */
export function newPackedState(config: Config): FleetState {
  return new FleetState(offlineSettings({ ...config, details: false }), new PackedTable());
}

function offlineSettings(config: Config): FoldSettings {
  return { ...settingsOf(config), listing: undefined, timelines: undefined };
}
