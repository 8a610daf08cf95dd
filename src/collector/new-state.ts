import type { Config } from '../config/schema.ts';
import { FleetState } from '../fold/state.ts';
import { createModelTable } from '../models/table.ts';

export function newState({ models, limits, details }: Config): FleetState {
  return new FleetState({
    models: createModelTable(models),
    maxLabelValues: limits.label_values,
    keepDetails: details,
  });
}
