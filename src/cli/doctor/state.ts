// Whether a collector could keep its state, judged without writing anything.
import { accessSync, constants, existsSync, statSync } from 'node:fs';
import { dirname } from 'node:path';
import { reasonOf } from '../../base/errors.ts';
import { abbreviate } from '../../base/paths.ts';
import { readDisk } from '../../probes/host/host.ts';
import { stateDirOf } from '../../server/serve.ts';
import { fault, ok, type Remark, type Setting, warning } from './finding.ts';

const LOW_BYTES = 100e6;
const ELSEWHERE = 'give another as "state_dir:" in the config file';

export async function checkState(setting: Setting): Promise<Remark[]> {
  const folder = stateDirOf(setting);
  const name = abbreviate(folder, setting.home);
  let nearest = folder;
  while (!existsSync(nearest) && nearest !== dirname(nearest)) nearest = dirname(nearest);
  try {
    if (!statSync(nearest).isDirectory()) throw new Error(`${nearest} is not a folder`);
    accessSync(nearest, constants.W_OK | constants.X_OK);
  } catch (error) {
    return [fault(`Cannot write to ${name}: ${reasonOf(error)}.`, `Make it a folder of this user's, or ${ELSEWHERE}.`)];
  }
  const free = (await readDisk(nearest).catch(() => undefined))?.freeBytes;
  if (free !== undefined && free < LOW_BYTES) {
    return [warning(`${name} has only ${Math.floor(free / 1e6)} MB free.`, `Free some space, or ${ELSEWHERE}.`)];
  }
  return [ok(nearest === folder ? `${name} is writable.` : `${name} will be made at the first start.`)];
}
