// Signals: forwarding them to the agent, and reading its exit. Each must arrive exactly once, since many agents take a
// second Ctrl-C as "quit without cleaning up".

import { type ChildProcess, spawn } from 'node:child_process';
import { constants } from 'node:os';
import { attempt } from '../../base/errors.ts';
import type { Ending } from '../../collector/sources/run-report.ts';

const CANCELLING: readonly NodeJS.Signals[] = ['SIGINT', 'SIGTERM', 'SIGHUP', 'SIGQUIT'];
const IS_WINDOWS = process.platform === 'win32';
const FORWARDED: readonly NodeJS.Signals[] = IS_WINDOWS ? ['SIGINT'] : [...CANCELLING, 'SIGUSR1', 'SIGUSR2'];

/**
 * Node cannot tell a signal sent to this process from one sent to its group, as a terminal's are. An idle process
 * in the group can: only the second kind kills it. Calling the result ends it, and gives the signal that it died of.
 */
function startWitness(): () => Promise<NodeJS.Signals | null> {
  const witness = spawn('cat', { stdio: ['pipe', 'ignore', 'ignore'] });
  const fate = new Promise<NodeJS.Signals | null>((resolve) => {
    witness.on('exit', (_code, signal) => resolve(signal));
    witness.on('error', () => resolve(null));
  });
  return () => {
    witness.stdin?.destroy();
    return fate;
  };
}

/** Launchers such as `timeout` move to a process group of their own, which the signals of ours do not reach. */
function leadsGroup(pid: number): boolean {
  return attempt(() => process.kill(-pid, 0)) === true;
}

export class SignalForwarder {
  child?: ChildProcess;
  /** When a signal last asked the run to stop. */
  cancelledAt?: number;
  private askWitness = IS_WINDOWS ? undefined : startWitness();
  private readonly listener = (signal: NodeJS.Signals): void => void this.forward(signal);

  constructor() {
    for (const signal of FORWARDED) process.on(signal, this.listener);
  }

  async stop(): Promise<void> {
    for (const signal of FORWARDED) process.off(signal, this.listener);
    await this.askWitness?.();
  }

  private async forward(signal: NodeJS.Signals): Promise<void> {
    if (CANCELLING.includes(signal)) this.cancelledAt = performance.now();
    // A Windows console tells every process itself.
    if (!this.askWitness) return;
    const fate = this.askWitness();
    this.askWitness = startWitness();
    const wasForGroup = (await fate) === signal;
    const { child } = this;
    if (child?.pid !== undefined && (!wasForGroup || leadsGroup(child.pid))) child.kill(signal);
  }
}

/** Ends this process as the agent's ended, since a shell treats a signal and an exit code differently. */
export function dieOf(signal: NodeJS.Signals): void {
  if (signal !== 'SIGKILL') {
    // Node ignores some signals, such as SIGPIPE. Adding and removing a listener restores the default action.
    process.on(signal, () => {}).removeAllListeners(signal);
  }
  process.kill(process.pid, signal);
}

export interface Exit {
  /** As a shell gives it: 128 plus the number of a fatal signal. */
  code: number;
  signal?: NodeJS.Signals;
}

const FATAL: readonly NodeJS.Signals[] = ['SIGKILL', 'SIGSEGV', 'SIGABRT', 'SIGBUS', 'SIGILL', 'SIGFPE', 'SIGTRAP'];

export function codeOf(signal: NodeJS.Signals): number {
  return 128 + constants.signals[signal];
}

/** Looks at the exit code too, since a wrapper script reports its child's fatal signal as 128 plus the number. */
export function endingOf({ code, signal }: Exit, wasCancelled: boolean): Ending {
  const isAmong = (signals: readonly NodeJS.Signals[]): boolean => signals.some((each) => codeOf(each) === code);
  if (wasCancelled || isAmong([...CANCELLING, 'SIGPIPE'])) return 'interrupted';
  if (signal || isAmong(FATAL)) return 'killed';
  return code === 0 ? 'completed' : 'failed';
}
