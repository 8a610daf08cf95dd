import type { Config } from '../config/schema.ts';
import type { Session } from '../fold/session.ts';
import { FleetState, type FoldSettings } from '../fold/state.ts';
import type { KeyValueTable } from '../fold/table.ts';
import { createModelTable } from '../prices/table.ts';

export function settingsOf({ models, limits, details }: Config): FoldSettings {
  return { models: createModelTable(models), maxLabelValues: limits.label_values, keepDetails: details };
}

export function newState(config: Config, forgotten?: KeyValueTable<Session>): FleetState {
  return new FleetState(settingsOf(config), forgotten);
}
