// Starts the agent as a shell would have, and learns how it ended.
import type { StdioOptions } from 'node:child_process';
import { readFileSync } from 'node:fs';
import { constants } from 'node:os';
import type { Readable } from 'node:stream';
import { Worker } from 'node:worker_threads';
import spawn from 'cross-spawn';
import which from 'which';
import { attempt } from '../../base/errors.ts';
import { extraStdio } from './descriptors.ts';
import { shimTarget } from './npm-shim.ts';
import type { Exit } from './signals.ts';

export interface Child {
  pid?: number;
  stdout?: Readable | null;
  /** Rejects if the command could not be started. */
  exited: Promise<Exit>;
}

function exitOf(code: number | null, signal: NodeJS.Signals | number | null): Exit {
  const number = typeof signal === 'string' ? constants.signals[signal] : signal;
  return number ? { code: 128 + number, signal: number } : { code: code ?? 1 };
}

/** On Windows, cross-spawn quotes the arguments of a batch file for cmd.exe, and refuses those that it cannot. */
function startHere(file: string, args: string[], stdio: StdioOptions): Child {
  const child = spawn(file, args, { stdio });
  const exited = new Promise<Exit>((resolve, reject) => {
    child.on('exit', (code, signal) => resolve(exitOf(code, signal))).on('error', reject);
  });
  return { pid: child.pid, stdout: child.stdout, exited };
}

/** Posts the pid, and leaves the child unreaped until `gate` opens. */
const THREAD = `
  const { parentPort, workerData: { file, args, stdio, gate } } = require('node:worker_threads');
  const child = require('node:child_process').spawn(file, args, { stdio });
  child.on('exit', (code, signal) => parentPort.postMessage({ code, signal }));
  parentPort.postMessage({ pid: child.pid });
  Atomics.wait(gate, 0, 0);`;

/** The fields of /proc/PID/stat, as proc(5) numbers them. */
function statOf(pid: number | undefined): (field: number) => string | undefined {
  const stat = attempt(() => readFileSync(`/proc/${pid}/stat`, 'latin1'));
  const fields = stat?.slice(stat.lastIndexOf(')') + 2).split(' ');
  return (field) => fields?.[field - 3];
}

/**
 * Node reports death by a signal that it has no name for, such as a real-time one, as exit code 0. Linux shows the
 * truth until the child is reaped, so the child belongs to a thread that is held back until this one has looked.
 */
function startInThread(file: string, args: string[], stdio: StdioOptions): Promise<Child> {
  const gate = new Int32Array(new SharedArrayBuffer(4));
  // Its streams stay apart from ours, which Node would make non-blocking, for the agent too.
  const apart = { stdout: true, stderr: true };
  const thread = new Worker(THREAD, { eval: true, execArgv: [], ...apart, workerData: { file, args, stdio, gate } });
  let pid: number | undefined;
  let fatalSignal = 0;
  const look = (): void => {
    const field = statOf(pid);
    // Where /proc is missing or is another pid namespace's, Node's word has to do.
    const isOurs = field(4) === String(process.pid);
    if (isOurs && field(3) !== 'Z') return;
    if (isOurs) fatalSignal = Number(field(52)) & 0x7f;
    process.off('SIGCHLD', look);
    Atomics.store(gate, 0, 1);
    Atomics.notify(gate, 0);
  };
  return new Promise((started, failed) => {
    thread.on('error', failed).once('message', (message) => {
      pid = message.pid;
      const exited = new Promise<Exit>((resolve, reject) => {
        thread.on('message', ({ code, signal }) => resolve(exitOf(code, signal ?? fatalSignal))).on('error', reject);
      });
      process.on('SIGCHLD', look);
      look();
      started({ pid, exited });
    });
  });
}

function wordsToStart(command: string[], launcher: string[]): string[] {
  const [file = '', ...args] = command;
  if (process.platform === 'win32') return [...(shimTarget(file) ?? [file]), ...args];
  // A command that cannot be run gets our own message, not the launcher's.
  return launcher.length > 0 && which.sync(file, { nothrow: true }) ? [...launcher, ...command] : command;
}

/** With no descriptor for `stdout`, the child gets a stream of Node's. */
export async function startChild(command: string[], launcher: string[], stdout?: number): Promise<Child> {
  const stdio: StdioOptions = ['inherit', stdout ?? 'pipe', 'inherit', ...extraStdio()];
  const [file = '', ...args] = wordsToStart(command, launcher);
  try {
    if (stdout === undefined) return startHere(file, args, stdio);
    // A thread cannot start everywhere that a command can, as in a folder that has been deleted.
    return await startInThread(file, args, stdio).catch(() => startHere(file, args, stdio));
  } catch (error) {
    return { exited: Promise.reject(error) };
  }
}
