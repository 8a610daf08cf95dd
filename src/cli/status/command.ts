import { setTimeout as delay } from 'node:timers/promises';
import { UserError } from '../../base/errors.ts';
import { STATUS_LOOKS } from '../../wall/appearance.ts';
import { elapsed } from '../../wall/describe.ts';
import type { ClientFlags } from '../kit/address.ts';
import { Client, type RequestOptions } from '../kit/client.ts';
import { counted, type Display, jsonLine, screenOf } from '../kit/terminal.ts';
import { Bell } from './bell.ts';
import { board, type Fleet, line, type Reading } from './board.ts';

interface StatusFlags extends ClientFlags {
  watch?: boolean;
  json?: boolean;
}

/** Why there is no reading, and for how many seconds there has been none. */
interface Outage {
  cause: string;
  seconds: number;
}

const REFRESH_MS = 1000;
/** A collector that hangs must not leave a healthy picture up for long. */
const WATCH_TIMEOUT_MS = 3000;
const ENTER_ALT_SCREEN = '\x1b[?1049h\x1b[?25l';
const LEAVE_ALT_SCREEN = '\x1b[?25h\x1b[?1049l';

async function read(client: Client, options?: RequestOptions): Promise<Reading> {
  const fleet = await client.json<Fleet>('/api/v1/sessions?details=true', options);
  if (!Array.isArray(fleet.sessions)) throw client.notACollector();
  return { fleet, now: (client.collectorTime ?? Date.now()) / 1000 };
}

function textOf({ fleet, now }: Reading, flags: StatusFlags): string {
  return flags.json ? jsonLine(fleet) : `${board(fleet, now, screenOf(process.stdout)).join('\n')}\n`;
}

async function* readings(client: Client): AsyncGenerator<Reading | Outage> {
  for (let answeredAt = performance.now(); ; await delay(REFRESH_MS)) {
    try {
      yield await read(client, { signal: AbortSignal.timeout(WATCH_TIMEOUT_MS) });
      answeredAt = performance.now();
    } catch (error) {
      if (!(error instanceof UserError)) throw error;
      yield { cause: error.message, seconds: (performance.now() - answeredAt) / 1000 };
    }
  }
}

function outageLines({ cause, seconds }: Outage, display: Display): string[] {
  const title = `Cannot reach the collector · ${elapsed(seconds)} · still trying`;
  const clauses = cause.split(/(?<=[.,]) | (?=\()/).map((clause) => line(display, [clause]));
  return [line(display, [title, STATUS_LOOKS.stalled.colour]), ...clauses];
}

function draw(latest: Reading | Outage): void {
  const display = screenOf(process.stdout);
  const height = Math.max(2, process.stdout.rows || 24);
  const lines = 'cause' in latest ? outageLines(latest, display) : board(latest.fleet, latest.now, display);
  if (lines.length > height) {
    const hidden = lines.splice(height - 1).length;
    lines.push(line(display, [`… ${counted(hidden, 'more line')}. Without --watch, all are shown.`, 'dim']));
  }
  // Erasing after a line that fills the width would take its last character too.
  process.stdout.write(`\x1b[H${lines.map((text) => `\x1b[J${text}`).join('\n')}`);
}

async function watchOnScreen(client: Client): Promise<void> {
  process.stdout.write(`${ENTER_ALT_SCREEN}\x1b[H`);
  process.on('exit', () => process.stdout.write(LEAVE_ALT_SCREEN));
  for (const signal of ['SIGINT', 'SIGTERM', 'SIGHUP']) process.on(signal, () => process.exit(0));
  const bell = new Bell();
  for await (const latest of readings(client)) {
    draw(latest);
    process.stdout.write(bell.ring('cause' in latest ? undefined : latest));
  }
}

/** One picture after another, until the reader leaves. */
async function watchInPipe(client: Client, flags: StatusFlags): Promise<void> {
  process.stdout.on('error', () => process.exit(0));
  let wasReachable = true;
  const bell = new Bell();
  for await (const latest of readings(client)) {
    if (!flags.json) process.stdout.write(bell.ring('cause' in latest ? undefined : latest));
    if (!('cause' in latest)) process.stdout.write(textOf(latest, flags) + (flags.json ? '' : '\n'));
    else if (wasReachable) process.stderr.write(`warning: ${latest.cause} Still trying.\n`);
    wasReachable = !('cause' in latest);
  }
}

export async function statusCommand(flags: StatusFlags): Promise<void> {
  const client = new Client(flags);
  if (!flags.watch) process.stdout.write(textOf(await read(client), flags));
  else if (screenOf(process.stdout).isLive && !flags.json) await watchOnScreen(client);
  else await watchInPipe(client, flags);
}
