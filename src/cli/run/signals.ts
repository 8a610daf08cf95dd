// Signals: forwarding them to the agent, and reading its exit. Each must arrive exactly once, since many agents take a
// second Ctrl-C as "quit without cleaning up".

import { spawn } from 'node:child_process';
import { constants } from 'node:os';
import { isatty } from 'node:tty';
import { attempt } from '../../base/errors.ts';
import type { Ending } from '../../collector/sources/run-report.ts';

const CANCELLING: readonly NodeJS.Signals[] = ['SIGINT', 'SIGTERM', 'SIGHUP', 'SIGQUIT'];
const IS_WINDOWS = process.platform === 'win32';
const OTHERS: readonly NodeJS.Signals[] = ['SIGUSR1', 'SIGUSR2', 'SIGALRM', 'SIGVTALRM', 'SIGABRT'];
const FORWARDED: readonly NodeJS.Signals[] = IS_WINDOWS ? ['SIGINT'] : [...CANCELLING, ...OTHERS];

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

/**
 * A signal that cannot be caught, as from `kill -9`, would end `run` and leave the agent working unseen. This process
 * then reads the end of its input, and kills the agent. Calling the result calls that off.
 */
function startGuard(pid: number): () => void {
  const script = `read line || kill -9 ${pid}`;
  const guard = spawn('/bin/sh', ['-c', script], { stdio: ['pipe', 'ignore', 'ignore'], detached: true });
  guard.on('error', () => {});
  return () => void guard.kill('SIGKILL');
}

export class SignalForwarder {
  /** When a signal last asked the run to stop. */
  cancelledAt?: number;
  /** Called for each such signal. */
  onCancel?: (signal: NodeJS.Signals) => void;
  /** The agent's, while it runs. A signal that comes as it is being started waits for this. */
  private pid: Promise<number | undefined>;
  private setPid?: (pid: number | undefined) => void;
  private hasStarted = false;
  private askWitness = IS_WINDOWS ? undefined : startWitness();
  private readonly listener = (signal: NodeJS.Signals): void => void this.forward(signal);

  /** The `ignored` signals are forwarded too, since an agent may set a handler for one. */
  constructor(private readonly ignored: readonly number[]) {
    this.pid = new Promise((resolve) => (this.setPid = resolve));
    for (const signal of FORWARDED) process.on(signal, this.listener);
  }

  forwardTo(pid: number | undefined, exited: Promise<Exit>): void {
    this.hasStarted = true;
    this.setPid?.(pid);
    // On Windows, Node's children end with it anyway.
    const stopGuard = pid === undefined || IS_WINDOWS ? undefined : startGuard(pid);
    void exited.then(() => {
      this.pid = Promise.resolve(undefined);
      stopGuard?.();
    });
  }

  async stop(): Promise<void> {
    for (const signal of FORWARDED) if (!this.isIgnored(signal)) process.off(signal, this.listener);
    await this.askWitness?.();
  }

  private isIgnored(signal: NodeJS.Signals): boolean {
    return this.ignored.includes(constants.signals[signal]);
  }

  private async forward(signal: NodeJS.Signals): Promise<void> {
    if (CANCELLING.includes(signal) && !this.isIgnored(signal)) {
      this.cancelledAt = performance.now();
      this.onCancel?.(signal);
    }
    // A Windows console tells every process itself.
    if (!this.askWitness) return;
    const cameBeforeStart = !this.hasStarted;
    const fate = this.askWitness();
    this.askWitness = startWitness();
    const hasArrived = (await fate) === signal && !cameBeforeStart;
    const pid = await this.pid;
    if (pid !== undefined && (!hasArrived || leadsGroup(pid))) attempt(() => process.kill(pid, signal));
  }
}

/** Ends this process as the agent's ended, since a shell treats a signal and an exit code differently. */
export function dieOf(signal: number): void {
  const name = Object.entries(constants.signals).find(([, number]) => number === signal)?.[0];
  // Node ignores some signals, such as SIGPIPE. Adding and removing a listener restores the default action.
  if (name && name !== 'SIGKILL') process.on(name, () => {}).removeAllListeners(name);
  process.kill(process.pid, signal);
}

export interface Exit {
  /** As a shell gives it: 128 plus the number of a fatal signal. */
  code: number;
  signal?: number;
}

const FATAL: readonly NodeJS.Signals[] = ['SIGKILL', 'SIGSEGV', 'SIGABRT', 'SIGBUS', 'SIGILL', 'SIGFPE', 'SIGTRAP'];

function codeOf(signal: NodeJS.Signals): number {
  return 128 + constants.signals[signal];
}

/** What `timeout` exits with when the time is up. */
const TIMEOUT_CODE = 124;

/** Runners and the kubelet stop a job that is out of time with these. At a terminal, SIGINT is a person's Ctrl-C. */
export function isTimeoutSignal(signal: NodeJS.Signals): boolean {
  return signal === 'SIGTERM' || (signal === 'SIGINT' && !isatty(0));
}

export function isTimeoutExit({ code }: Exit): boolean {
  return code === TIMEOUT_CODE || CANCELLING.some((signal) => isTimeoutSignal(signal) && codeOf(signal) === code);
}

/** Looks at the exit code too, since a wrapper script reports its child's fatal signal as 128 plus the number. */
export function endingOf({ code, signal }: Exit, wasCancelled: boolean): Ending {
  const isAmong = (signals: readonly NodeJS.Signals[]): boolean => signals.some((each) => codeOf(each) === code);
  if (wasCancelled || isAmong([...CANCELLING, 'SIGPIPE'])) return 'interrupted';
  if (signal || isAmong(FATAL)) return 'killed';
  return code === 0 ? 'completed' : 'failed';
}
