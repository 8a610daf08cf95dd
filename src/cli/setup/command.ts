import { homedir } from 'node:os';
import { resolve } from 'node:path';
import { fileURLToPath } from 'node:url';
import { agentNamed, HOOKED } from '../../agents/index.ts';
import { UserError } from '../../base/errors.ts';
import { type ClientFlags, DEFAULT_URL, tokenFileOf } from '../kit/address.ts';
import { Client } from '../kit/client.ts';
import { printable } from '../kit/terminal.ts';
import { commandOf, quote } from './hook-command.ts';
import { installedIn, planSettings, type Wanted } from './plan.ts';
import { offSwitchIn, readSettings, writeSettings } from './settings-file.ts';

interface SetupFlags extends ClientFlags {
  dryRun?: boolean;
  undo?: boolean;
}

/**
 * Every path is absolute and every flag spelled out, since an agent's `PATH` and environment may not be this shell's.
 * Installed flags stay unless others are given, but a token does not follow the hooks to another collector.
 */
function wantedFor(agent: string, flags: ClientFlags): Wanted {
  const { url } = new Client(flags);
  const isUrlGiven = flags.url !== undefined || url !== DEFAULT_URL;
  const tokenFile = tokenFileOf(flags);
  const program = [process.execPath, fileURLToPath(new URL('./main.js', import.meta.url))].map(quote).join(' ');
  const given = { url: url === DEFAULT_URL ? undefined : quote(url) };
  return (installed) => {
    const kept = isUrlGiven && given.url !== installed?.url ? given : installed;
    return { ...kept, program, agent, ...(tokenFile !== undefined && { tokenFile: quote(resolve(tokenFile)) }) };
  };
}

function say(...lines: string[]): void {
  process.stdout.write(`${lines.map(printable).join('\n')}\n`);
}

export function setupCommand(agent: string, flags: SetupFlags): void {
  const setup = agentNamed(agent)?.hooks;
  if (!setup) throw new UserError(`no hooks are known for '${printable(agent)}'. Give one of: ${HOOKED.join(', ')}.`);
  const wanted = flags.undo ? undefined : wantedFor(agent, flags);
  const file = readSettings(resolve(setup.file(homedir(), process.env)), setup);
  const { edits, changes } = planSettings(file, setup, wanted);
  const offSwitch = wanted && offSwitchIn(file, setup);
  const offNotice = offSwitch ? [`No hook will run until you remove ${offSwitch} from this file.`] : [];
  if (changes.length === 0) {
    say(`${file.path}: ${flags.undo ? 'there is nothing to remove' : 'already set up'}.`, ...offNotice);
    return;
  }
  say(`${file.path}:`, ...changes.map((change) => `  ${change}`));
  if (wanted) say('Each runs:', `  ${commandOf(wanted(installedIn(file)))}`);
  if (flags.dryRun) {
    say('Nothing was written.', ...offNotice);
    return;
  }
  writeSettings(file, edits);
  say(flags.undo ? 'Removed.' : `Written. ${offNotice[0] ?? setup.nextStep}`);
}
