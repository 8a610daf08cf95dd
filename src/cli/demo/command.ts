import { UserError } from '../../base/errors.ts';
import { NAME } from '../../base/package.ts';
import { loadConfig } from '../../config/load.ts';
import { counted } from '../kit/terminal.ts';
import { createLog } from '../serve/command.ts';
import { stopOn } from '../serve/signals.ts';
import { startDemo } from './demo.ts';

interface DemoFlags {
  listen?: string;
  config?: string;
  sessions?: string;
}

const MAX_SESSIONS = 1000;

function fleetSize(text: string | undefined): number | undefined {
  if (text === undefined) return undefined;
  if (/^[1-9]\d*$/.test(text) && Number(text) <= MAX_SESSIONS) return Number(text);
  throw new UserError(`--sessions: expected a whole number from 1 to ${MAX_SESSIONS}.`);
}

export async function demoCommand(flags: DemoFlags): Promise<void> {
  const config = loadConfig(flags.config, { listen: flags.listen });
  // The fleet's first stalls would bury the address under their log lines.
  const log = createLog({ ...config, log_level: 'error' });
  const demo = await startDemo({ config, log, sessions: fleetSize(flags.sessions) });
  stopOn(['SIGINT', 'SIGTERM', 'SIGHUP'], demo);
  await demo.ready;
  const { url, collector } = demo;
  console.log(`${NAME} is listening on ${url}`);
  console.log(`  wall      ${url}/\n  metrics   ${url}/metrics\n  terminal  ${NAME} status --watch --url ${url}`);
  console.log("This is a demo: it reads no agent's files and leaves your state alone. Stop it with Ctrl-C.");
  console.log(`Ready, with ${counted(collector.listed().length, 'simulated session')}.`);
  log.level = config.log_level;
}
