import type { Config } from '../config/schema.ts';
import { Owners } from '../fold/owner.ts';
import type { Session } from '../fold/session.ts';
import { FleetState, type FoldSettings } from '../fold/state.ts';
import type { KeyValueTable } from '../fold/table.ts';
import { createModelTable } from '../prices/table.ts';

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
  const settings = settingsOf(config);
  return new FleetState(forgotten ? settings : { ...settings, listing: undefined, timelines: undefined }, forgotten);
}
