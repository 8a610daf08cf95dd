import type { Usage } from '../events/event.ts';

/** Prices and window sizes. Look-ups are pure. */
export interface ModelTable {
  configuredWindow(model: string): number | undefined;
  knownWindow(model: string): number | undefined;
  /** In US dollars, or undefined when the model has no price. `promptTokens` picks the price tier. */
  cost(model: string, usage: Usage, promptTokens: number): number | undefined;
}
