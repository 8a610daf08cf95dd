export interface Usage {
  input: number;
  cache_read: number;
  cache_write: number;
  /** The part of `cache_write` that is kept for an hour. */
  cache_write_1h: number;
  output: number;
}

/** Prices and window sizes. Look-ups are pure. */
export interface ModelTable {
  configuredWindow(model: string): number | undefined;
  knownWindow(model: string): number | undefined;
  /** In US dollars, or undefined when the model has no price. `promptTokens` picks the price tier. */
  cost(model: string, usage: Usage, promptTokens: number): number | undefined;
}
