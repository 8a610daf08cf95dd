import type { FleetState } from './state.ts';
import type { Table } from './table.ts';

function shift(value: object, by: number): void {
  for (const [key, field] of Object.entries(value)) {
    if (typeof field === 'object' && field !== null) shift(field, by);
    else if (typeof field === 'number' && (key === 'at' || key.endsWith('At')))
      Object.assign(value, { [key]: field + by });
  }
}

/** For a clock that was set back: every moment moves with it, so ages stay true and new events are not taken as late. */
export function shiftTime(state: FleetState, by: number): void {
  const tables: Table<object>[] = [state.sessions, state.forgotten, state.quotas];
  for (const table of tables) {
    for (const [key, value] of table) {
      shift(value, by);
      table.set(key, value);
    }
  }
}
