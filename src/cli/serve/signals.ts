// SIGHUP asks a daemon to reload, and it is also how a terminal that closes tells its programs to end.
import { closeSync, constants, openSync } from 'node:fs';
import { isatty } from 'node:tty';
import { attempt } from '../../base/errors.ts';
import type { Running } from '../../server/serve.ts';

/** A shell may pass the signal on a moment before the terminal is gone. */
const SECOND_LOOK_MS = 1000;
const STANDARD_STREAMS = [0, 1, 2];

/** Falls when the terminal hangs up, or its shell ends. It is 0 under `nohup` and service managers. */
function terminalTies(): number {
  const streams = STANDARD_STREAMS.filter((fd) => isatty(fd)).length;
  const controlling = attempt(() => openSync('/dev/tty', constants.O_RDONLY | constants.O_NONBLOCK));
  if (controlling !== undefined) closeSync(controlling);
  return streams > 0 && controlling !== undefined ? streams + 1 : streams;
}

async function exitAfter(running: Running, signal: NodeJS.Signals): Promise<void> {
  await running.stop();
  // At exit Node restores the settings of its terminal, and aborts if that has hung up.
  if (signal === 'SIGHUP') for (const fd of STANDARD_STREAMS) attempt(() => closeSync(fd));
  process.exit(0);
}

export function stopOn(signals: NodeJS.Signals[], running: Running): void {
  for (const signal of signals) process.on(signal, () => exitAfter(running, signal));
}

/** To be called before the collector has started, so that an early signal does not kill it. */
export function reloadOnHangup(starting: Promise<Running>): void {
  const ties = terminalTies();
  // Windows sends it only when the console closes.
  const isTerminalLost = (): boolean => process.platform === 'win32' || terminalTies() < ties;
  process.on('SIGHUP', async () => {
    const running = await starting.catch(() => undefined);
    if (!running) return;
    if (isTerminalLost()) return exitAfter(running, 'SIGHUP');
    setTimeout(() => isTerminalLost() && exitAfter(running, 'SIGHUP'), SECOND_LOOK_MS).unref();
    await running.reload();
  });
}
