import { vi } from 'vitest';

/** Repeats `check` until it stops throwing. For real processes, whose clocks cannot be injected. */
export function until<Result>(check: () => Result | Promise<Result>, timeout = 30_000): Promise<Result> {
  return vi.waitFor(check, { timeout, interval: 50 });
}
