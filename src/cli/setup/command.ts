import { homedir } from 'node:os';
import { resolve } from 'node:path';
import { fileURLToPath } from 'node:url';
import { agentNamed, HOOKED } from '../../agents/index.ts';
import { UserError } from '../../base/errors.ts';
import { type ClientFlags, DEFAULT_URL, tokenFileOf } from '../kit/address.ts';
import { Client } from '../kit/client.ts';
import { printable } from '../kit/terminal.ts';
import { hookCommand } from './hook-command.ts';
import { planSettings } from './plan.ts';
import { readSettings, writeSettings } from './settings-file.ts';

interface SetupFlags extends ClientFlags {
  dryRun?: boolean;
  undo?: boolean;
}

/** Every path is absolute and every flag spelled out, since an agent's `PATH` and environment may not be this shell's. */
function hookWords(agent: string, flags: ClientFlags): string[] {
  const { url } = new Client(flags);
  const tokenFile = tokenFileOf(flags);
  return [
    process.execPath,
    fileURLToPath(new URL('./main.js', import.meta.url)),
    'hook',
    agent,
    ...(url === DEFAULT_URL ? [] : ['--url', url]),
    ...(tokenFile === undefined ? [] : ['--token-file', resolve(tokenFile)]),
  ];
}

function say(...lines: string[]): void {
  process.stdout.write(`${lines.map(printable).join('\n')}\n`);
}

export function setupCommand(agent: string, flags: SetupFlags): void {
  const setup = agentNamed(agent)?.hooks;
  if (!setup) throw new UserError(`no hooks are known for '${printable(agent)}'. Give one of: ${HOOKED.join(', ')}.`);
  const command = flags.undo ? undefined : hookCommand(hookWords(agent, flags));
  const file = readSettings(resolve(setup.file(homedir(), process.env)));
  const { values, changes } = planSettings(file, setup, command);
  const isOff = !flags.undo && setup.offSwitch !== undefined && file.values[setup.offSwitch] === true;
  const offNotice = isOff ? [`No hook will run until you remove ${setup.offSwitch} from this file.`] : [];
  if (changes.length === 0) {
    say(`${file.path}: ${flags.undo ? 'there is nothing to remove' : 'already set up'}.`, ...offNotice);
    return;
  }
  say(`${file.path}:`, ...changes.map((change) => `  ${change}`));
  if (command) say('Each runs:', `  ${command}`);
  if (flags.dryRun) {
    say('Nothing was written.', ...offNotice);
    return;
  }
  writeSettings(file, values);
  say(flags.undo ? 'Removed.' : `Written. ${offNotice[0] ?? setup.nextStep}`);
}
