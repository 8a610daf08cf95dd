// Whether the host runs on a battery of its own, as a laptop does. A mouse's battery or a UPS does not count.
import { execFile } from 'node:child_process';
import { readdirSync, readFileSync } from 'node:fs';
import { join } from 'node:path';
import { promisify } from 'node:util';
import { attempt } from '../../base/errors.ts';

/** `PCSystemType` of a laptop or tablet. Windows lists a UPS among its batteries, so those cannot tell. */
const MOBILE = '2';

/** The kernel gives a UPS a type of its own, and the battery of a peripheral the scope `Device`. */
export function hasSystemBattery(folder = '/sys/class/power_supply'): boolean | undefined {
  return attempt(() => readdirSync(folder))?.some((supply) => {
    const read = (name: string): string | undefined =>
      attempt(() => readFileSync(join(folder, supply, name), 'utf8').trim());
    return read('type') === 'Battery' && read('scope') !== 'Device' && read('present') !== '0';
  });
}

export async function hasBattery(): Promise<boolean | undefined> {
  if (process.platform === 'linux') return hasSystemBattery();
  if (process.platform !== 'win32') return (await (await import('systeminformation/battery')).battery()).length > 0;
  const args = ['-NoProfile', '-Command', '(Get-CimInstance Win32_ComputerSystem).PCSystemType'];
  const { stdout } = await promisify(execFile)('powershell.exe', args, { timeout: 30_000, windowsHide: true });
  return stdout.trim() === MOBILE;
}
