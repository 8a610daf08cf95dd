// On Windows, npm installs a command as a batch file. That takes cmd.exe, which cannot pass on a line break or more
// than 8191 characters, and a prompt often has both. So the program that the file names is started directly.
import { existsSync, readFileSync } from 'node:fs';
import { dirname, join, resolve } from 'node:path';
import which from 'which';
import { attempt } from '../../base/errors.ts';

const STARTS_SCRIPT = /^ +SET "_prog=node"\r?$[\s\S]*"%_prog%" ([\w =-]*) "%dp0%\\([^"%]+)" %\*\s*$/m;
const STARTS_PROGRAM = /^CALL :find_dp0\s+"%dp0%\\([^"%]+\.exe)" +%\*\s*$/m;
const SETS_VARIABLES = /^@SET /m;

/** The words that `command` stands for, if it is one of npm's batch files. */
export function shimTarget(command: string): string[] | undefined {
  const shim = which.sync(command, { nothrow: true });
  const text = shim && /\.cmd$/i.test(shim) && attempt(() => readFileSync(shim, 'utf8'));
  if (!text || SETS_VARIABLES.test(text)) return undefined;
  const folder = resolve(dirname(shim));
  const inFolder = (path: string): string => join(folder, ...path.split('\\'));
  const [, flags = '', script] = STARTS_SCRIPT.exec(text) ?? [];
  if (script) {
    const node = existsSync(inFolder('node.exe')) ? inFolder('node.exe') : process.execPath;
    return [node, ...flags.split(' ').filter(Boolean), inFolder(script)];
  }
  const program = STARTS_PROGRAM.exec(text)?.[1];
  return program ? [inFolder(program)] : undefined;
}
