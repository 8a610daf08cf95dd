/** The largest count that one event may carry. Sums of such counts stay exact in a double. */
export const MAX_COUNT = 1e12;
/** The longest duration that one event may carry: ten years. */
export const MAX_SECONDS = 10 * 366 * 86_400;
/** The latest moment that an event may name. */
export const MAX_TIME = Date.UTC(2200, 0, 1);
/** The longest id, name or path. */
export const MAX_NAME_LENGTH = 1024;
/** The most lines or log records in one posted body. */
export const MAX_RECORDS = 100_000;

/** The values of the `limit` label. Each is a row of the table of limits in docs/guarantees.md. */
export type Limit =
  | 'line_length'
  | 'nesting'
  | 'values'
  | 'records'
  | 'body_size'
  | 'unpacked_size'
  | 'bodies_at_once'
  | 'label_length'
  | 'label_values'
  | 'idle_values'
  | 'series'
  | 'open_items'
  | 'sessions'
  | 'listed_sessions'
  | 'active_sessions'
  | 'wakes';
