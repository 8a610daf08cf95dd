import { constants } from 'node:os';
import type { Ending } from '../../collector/sources/run-report.ts';
import { CANCELLING } from './signals.ts';

export interface Exit {
  /** As a shell gives it: 128 plus the number of a fatal signal. */
  code: number;
  signal?: NodeJS.Signals;
}

const FATAL: readonly NodeJS.Signals[] = ['SIGKILL', 'SIGSEGV', 'SIGABRT', 'SIGBUS', 'SIGILL', 'SIGFPE', 'SIGTRAP'];

export function codeOf(signal: NodeJS.Signals): number {
  return 128 + constants.signals[signal];
}

/** Goes by the code, since a script between us and the agent turns its signal into one. */
export function endingOf({ code, signal }: Exit, wasCancelled: boolean): Ending {
  const isAmong = (signals: readonly NodeJS.Signals[]): boolean => signals.some((each) => codeOf(each) === code);
  if (wasCancelled || isAmong([...CANCELLING, 'SIGPIPE'])) return 'interrupted';
  if (signal || isAmong(FATAL)) return 'killed';
  return code === 0 ? 'completed' : 'failed';
}
