import type { Config } from '../config/schema.ts';
import type { Session } from '../fold/session.ts';
import { FleetState } from '../fold/state.ts';
import type { KeyValueTable } from '../fold/table.ts';
import { createModelTable } from '../prices/table.ts';

export function newState({ models, limits, details }: Config, forgotten?: KeyValueTable<Session>): FleetState {
  const settings = { models: createModelTable(models), maxLabelValues: limits.label_values, keepDetails: details };
  return new FleetState(settings, forgotten);
}
