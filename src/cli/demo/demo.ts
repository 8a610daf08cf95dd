// A real collector, to which a simulated fleet posts native events.
import { mkdtempSync, rmSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { type Logger, pino } from 'pino';
import { reasonOf, UserError } from '../../base/errors.ts';
import { NotStored } from '../../collector/ledger.ts';
import { type Config, defaultConfig } from '../../config/schema.ts';
import type { DecodedEvent } from '../../events/event.ts';
import { type Running, serve } from '../../server/serve.ts';
import { Fleet } from './fleet.ts';
import { TEAMS } from './samples.ts';
import { SCENARIOS } from './scenarios.ts';
import { simulatedWaits } from './waits.ts';

export interface DemoOptions {
  /** Only the keys about who may connect and what is shown are used. */
  config?: Config;
  /** Epoch milliseconds. */
  clock?(): number;
  log?: Logger;
  /** Default: one for each scenario. */
  sessions?: number;
}

/** What the fleet has sent, back-dated events included. It is counted here, apart from the collector. */
export interface DemoTotals {
  calls: number;
  tokens: Record<(typeof TOKEN_TYPES)[number], number>;
  parks: number;
}

export interface Demo extends Running {
  /** Holds back all events. The collector goes on serving. */
  pause(): void;
  /** Sends at once what was held back or has come due, and goes on. */
  resume(): void;
  totals(): DemoTotals;
}

const TICK_MS = 500;
const TOKEN_TYPES = ['input', 'cache_read', 'cache_write', 'output'] as const;

/** Built up from the defaults, so that no key can lead the demo to real files, real state or another server. */
function demoConfig(given: Config, stateDir: string): Config {
  const { listen, token_file, tokens, trusted_networks, allowed_hosts, details, log_level } = given;
  const kept = { listen, token_file, tokens, trusted_networks, allowed_hosts, details, log_level };
  return { ...defaultConfig(), ...kept, teams: TEAMS, state_dir: stateDir, discover: false, watch_processes: false };
}

function scratchFolder(): string {
  try {
    return mkdtempSync(join(tmpdir(), 'agent-state-metrics-demo-'));
  } catch (error) {
    throw new UserError(`Cannot make a folder in ${tmpdir()}: ${reasonOf(error)}. Set TMPDIR to a writable one.`);
  }
}

function addUp(totals: DemoTotals, event: DecodedEvent): void {
  if (event.type === 'parked') totals.parks++;
  if (event.type !== 'model_call') return;
  totals.calls++;
  for (const type of TOKEN_TYPES) totals.tokens[type] += event[type] ?? 0;
}

export async function startDemo(options: DemoOptions = {}): Promise<Demo> {
  const { config = defaultConfig(), clock = Date.now, log = pino({ level: 'silent' }) } = options;
  const openedAt = clock();
  const fleet = new Fleet(options.sessions ?? SCENARIOS.length, openedAt);
  const folder = scratchFolder();
  const removeFolder = (): void => rmSync(folder, { recursive: true, force: true });
  const running = await serve({
    config: demoConfig(config, folder),
    home: folder,
    env: {},
    log,
    clock,
    isSimulated: true,
    // The fleet works on while the host sleeps.
    sleepAfterMs: Number.POSITIVE_INFINITY,
    readWaits: (sessions, now) => simulatedWaits(sessions, openedAt, now),
  }).catch((error) => {
    removeFolder();
    throw error;
  });

  const totals: DemoTotals = { calls: 0, tokens: { input: 0, cache_read: 0, cache_write: 0, output: 0 }, parks: 0 };
  const send = (): void => {
    const events = fleet.eventsUntil(clock());
    if (events.length === 0) return;
    try {
      const body = Buffer.from(events.map((event) => `${JSON.stringify(event)}\n`).join(''));
      running.collector.sources.post(body, { format: 'native' });
      for (const event of events) addUp(totals, event);
    } catch (error) {
      // The collector has logged why.
      if (!(error instanceof NotStored)) throw error;
    }
  };
  let timer: NodeJS.Timeout | undefined;
  const pause = (): void => clearInterval(timer);
  const resume = (): void => {
    pause();
    send();
    timer = setInterval(send, TICK_MS);
  };
  const stop = async (): Promise<void> => {
    pause();
    await running.stop();
    process.off('exit', removeFolder);
    removeFolder();
  };
  process.once('exit', removeFolder);
  resume();
  return { ...running, stop, pause, resume, totals: () => structuredClone(totals) };
}
