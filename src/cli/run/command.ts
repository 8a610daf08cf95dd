// Runs a headless agent as a shell would, and reports it.
import { closeSync, writeSync } from 'node:fs';
import { attempt, reasonOf, UserError } from '../../base/errors.ts';
import { NAME } from '../../base/package.ts';
import type { RunReport } from '../../collector/sources/run-report.ts';
import { MAX_NAME_LENGTH } from '../../events/limits.ts';
import { jobLink } from '../../events/link.ts';
import { identityOf } from '../../probes/process/process-table.ts';
import type { ClientFlags } from '../kit/address.ts';
import { Client } from '../kit/client.ts';
import { printable } from '../kit/terminal.ts';
import { startChild } from './child.ts';
import { closeInheritedPipes } from './descriptors.ts';
import { ignoredSignals } from './ignored-signals.ts';
import { openPipe, Relay } from './relay.ts';
import { Reporter } from './reporter.ts';
import { dieOf, type Exit, endingOf, isTimeoutExit, isTimeoutSignal, SignalForwarder } from './signals.ts';

export interface RunFlags extends ClientFlags {
  format?: string;
  session?: string;
  project?: string;
  user?: string;
  model?: string;
  link?: string;
  job?: string;
}

/** An exit this long after a signal is no longer counted as an interruption. */
const CANCEL_MS = 60_000;

export async function runCommand([file = '', ...args]: string[], flags: RunFlags): Promise<never> {
  await checkFlags(flags);
  if (file === '') throw new UserError('The command is empty. Give it after "--".');
  const link = flags.link === undefined ? undefined : checkedLink(flags.link);
  const client = new Client(flags);
  const pipe = openPipe();
  const ignored = ignoredSignals();
  const signals = new SignalForwarder(ignored.numbers);
  const startedAt = Date.now();
  const timeUp = new AbortController();
  signals.onCancel = (signal) => isTimeoutSignal(signal) && timeUp.abort();
  const child = await startChild([file, ...args], ignored.launcher, pipe?.writeFd);
  const exited = child.exited.catch((error) => notStarted(file, error));
  if (pipe) closeSync(pipe.writeFd);
  closeInheritedPipes();
  signals.forwardTo(child.pid, exited);

  const reporter = new Reporter(
    client,
    flags.format,
    { ...launchOf(child.pid, startedAt, flags), link },
    timeUp.signal,
  );
  const output = pipe?.reader ?? child.stdout;
  const relay = output ? new Relay(output, (chunk) => reporter.take(chunk)) : undefined;
  const exit = await exited;
  const hadLostReader = relay?.writeError?.code === 'EPIPE';
  await relay?.drain();
  const wasSignalled = performance.now() - (signals.cancelledAt ?? -CANCEL_MS) < CANCEL_MS;
  const ending = endingOf(exit, wasSignalled || hadLostReader);
  // An agent that stops cleanly when told to may well exit 0, with its work undone.
  const isTimedOut = isTimeoutExit(exit) || (timeUp.signal.aborted && ending !== 'completed');
  signals.onCancel = () => reporter.hurry();
  const problem = await reporter.finish(flags.job ? { ending, code: exit.code, timed_out: isTimedOut } : { ending });
  await signals.stop();
  await relay?.written;

  if (problem) warn(problem);
  const isOutputLost = relay?.writeError !== undefined && relay.writeError.code !== 'EPIPE';
  if (isOutputLost) warn(`cannot write the output: ${reasonOf(relay.writeError)}`);
  if (exit.signal) dieOf(exit.signal);
  // The agent's own write would have failed, so a full disk must not pass for success.
  process.exit(exit.code || Number(isOutputLost));
}

async function checkFlags({ format, session, project, user, model, job }: RunFlags): Promise<void> {
  for (const [flag, value] of Object.entries({ session, project, user, model, job })) {
    if (value === '' || (value?.length ?? 0) > MAX_NAME_LENGTH) {
      throw new UserError(`--${flag}: expected 1 to ${MAX_NAME_LENGTH} characters.`);
    }
  }
  if (format === undefined) return;
  const { FORMATS } = await import('../../agents/index.ts');
  if (!FORMATS.includes(format)) throw new UserError(`--format: expected one of ${FORMATS.join(', ')}.`);
}

function checkedLink(given: string): string {
  const link = jobLink(given);
  // The address is left out of both messages, since it may hold a secret.
  if (link === undefined) {
    throw new UserError(
      `--link: expected an http or https address of at most ${MAX_NAME_LENGTH} characters, with no user or password.`,
    );
  }
  const [before, after] = [new URL(given), new URL(link)];
  if (before.searchParams.size > after.searchParams.size || (before.hash && !after.hash)) {
    warn('--link: parameters that could hold a secret were left out.');
  }
  return link;
}

function notStarted(file: string, { code, message }: NodeJS.ErrnoException): Exit {
  warn(`${file}: ${code === 'ENOENT' ? 'command not found' : `cannot be run (${code ?? message})`}`);
  return { code: code === 'ENOENT' ? 127 : 126 };
}

function launchOf(
  pid: number | undefined,
  startedAt: number,
  { session, project, user, model, job }: RunFlags,
): RunReport {
  const { start, namespace } = pid === undefined ? {} : identityOf(pid);
  const folder = attempt(process.cwd);
  const cwd = folder && folder.length <= MAX_NAME_LENGTH ? folder : undefined;
  return {
    session,
    project,
    user,
    model,
    cwd,
    pid,
    pid_start: start,
    pid_namespace: namespace,
    started_at: startedAt,
    job: job === undefined ? undefined : { key: job },
  };
}

/** Not through `process.stderr`, which would make the descriptor that we share with the agent non-blocking. */
function warn(message: string): void {
  // Even if nobody is reading, the agent's exit status has to get through.
  attempt(() => writeSync(2, `${NAME}: ${printable(message)}\n`));
}
