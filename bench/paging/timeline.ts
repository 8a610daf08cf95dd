// One case: what an agent wrote and when, and what was really going on. Times are epoch milliseconds.

export const SECOND = 1000;
export const MINUTE = 60 * SECOND;
export const HOUR = 60 * MINUTE;
/** How long a case goes on after its agent gets stuck or comes to rest. A stall not paged by then is missed. */
export const AFTERMATH = 3 * HOUR;

export type Span = [from: number, to: number];

export interface Write {
  at: number;
  path: string;
  /** One line, or the whole of a file that is replaced at each write. Absent when the file is deleted. */
  text?: string;
}

/** The ground truth. It comes from how the case was built or recorded, never from the code under test. */
export interface Truth {
  /** From then on a page is right. Before then, or with none, a page is false. */
  stuckAt?: number;
  goneAt?: number;
  /** When it could not go on without a person. */
  blocked?: Span;
  /** From a turn that ended well, or was cancelled, to the next. */
  rests: Span[];
  hostSleeps: Span[];
  /** When a tool kept a core busy. */
  cpu: Span[];
  /** When a response was arriving that the agent had yet to write. */
  responses: Span[];
  /** When a tool printed. */
  outputs: number[];
  /** When a background task printed whose output goes to the model. */
  monitorOutputs: number[];
  /** When a background shell printed, which the output probe leaves out. */
  backgroundOutputs: number[];
}

export interface Timeline {
  /** The row that it is counted in. */
  kind: string;
  name: string;
  format: string;
  /** Set for a fixture that was written from the agent's format, not recorded. */
  isWritten?: boolean;
  /** Oldest first. */
  writes: Write[];
  endAt: number;
  truth: Truth;
}

export function emptyTruth(): Truth {
  return { rests: [], hostSleeps: [], cpu: [], responses: [], outputs: [], monitorOutputs: [], backgroundOutputs: [] };
}

export function isWithin(spans: readonly Span[], time: number): boolean {
  return spans.some(([from, to]) => from <= time && time < to);
}

export function overlap(spans: readonly Span[], [from, to]: Span): number {
  return spans.reduce((sum, span) => sum + Math.max(0, Math.min(to, span[1]) - Math.max(from, span[0])), 0);
}
