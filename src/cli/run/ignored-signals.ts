// The signals that the agent would inherit as ignored, as under `nohup` or `trap ''`. Node resets them when it starts,
// and again in each child, so they are inferred from what started `run` and are set anew by a launcher.
import { fstatSync, readFileSync, readlinkSync } from 'node:fs';
import { constants } from 'node:os';
import { basename } from 'node:path';
import { isatty } from 'node:tty';
import which from 'which';
import { attempt } from '../../base/errors.ts';
import { NAME } from '../../base/package.ts';
import { procTable } from '../../probes/process/process-table.ts';

export interface IgnoredSignals {
  numbers: number[];
  /** The words of a command that ignores them, and then becomes the command that follows. */
  launcher: string[];
}

const { SIGHUP, SIGINT, SIGQUIT, SIGTERM, SIGTSTP, SIGTTIN, SIGTTOU, SIGCHLD } = constants.signals;
const IS_LINUX = process.platform === 'linux';
const SHELL = /^(?:ba|da|a|z|m?k)?sh$/;
/** Node leaves the real-time signals, which follow, as it finds them. */
const STANDARD_SIGNALS = Array.from({ length: 31 }, (_, index) => index + 1);

function ignoredByParent(): number[] {
  const status = attempt(() => readFileSync(`/proc/${process.ppid}/status`, 'utf8')) ?? '';
  const mask = BigInt(`0x${/^SigIgn:\s*(\w+)/m.exec(status)?.[1] ?? 0}`);
  return STANDARD_SIGNALS.filter((number) => (mask >> BigInt(number - 1)) & 1n);
}

/** A shell ignores some signals for itself alone: those of job control, and in bash always SIGQUIT. */
function passedOnByShell(ignored: number[]): number[] {
  const own = [SIGCHLD];
  if (ignored.includes(SIGTTOU)) own.push(SIGTERM, SIGQUIT, SIGTSTP, SIGTTIN, SIGTTOU);
  // Whatever passes on an ignored SIGQUIT, such as a script's `&`, does the same with SIGINT.
  if (!ignored.includes(SIGINT)) own.push(SIGQUIT);
  return ignored.filter((number) => !own.includes(number));
}

/** `nohup` becomes `run`, and leaves only circumstances. In doubt the agent outlives a hangup, which loses no work. */
function mayBeUnderNohup(parentIgnoresHangup: boolean): boolean {
  // It takes the output off the terminal, and on Linux the input too.
  if (isatty(1) || isatty(2) || (IS_LINUX && isatty(0))) return false;
  // Most shells put the command that they start in `_`.
  const started = process.env._;
  if (parentIgnoresHangup || basename(started ?? '') === 'nohup') return true;
  // A socket comes from a program that supervises the run, and whose SIGHUP is meant.
  if (fstatSync(0).isSocket()) return false;
  // After `nohup bash -c ...`, `_` names `run`. That matters only where there is a terminal to lose.
  return started === undefined || !IS_LINUX || attempt(() => procTable().get(process.pid)?.tty) !== undefined;
}

function trapping(shell: string, numbers: number[]): IgnoredSignals {
  return { numbers, launcher: [shell, '-c', `trap '' ${numbers.join(' ')}; exec "$@"`, NAME] };
}

export function ignoredSignals(): IgnoredSignals {
  const none = { numbers: [], launcher: [] };
  if (process.platform === 'win32') return none;
  const ignored = ignoredByParent();
  const hangup = mayBeUnderNohup(ignored.includes(SIGHUP)) ? [SIGHUP] : [];
  const parent = attempt(() => readlinkSync(`/proc/${process.ppid}/exe`)) ?? '';
  // Other programs ignore signals that they restore for a child, as Python does SIGPIPE.
  const trapped = SHELL.test(basename(parent)) ? passedOnByShell(ignored) : [];
  if (trapped.length > 0) return trapping(parent, [...new Set([...hangup, ...trapped])]);
  if (hangup.length === 0) return none;
  if (!IS_LINUX) return trapping('/bin/sh', hangup);
  // Not `sh`, which on Debian drops variables with names such as `a.b`.
  const nohup = which.sync('nohup', { nothrow: true });
  return nohup ? { numbers: hangup, launcher: [nohup] } : none;
}
