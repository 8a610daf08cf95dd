// Whether each installed agent has our hooks, and whether they can still run.
import { existsSync } from 'node:fs';
import { dirname, isAbsolute, resolve } from 'node:path';
import { AGENTS } from '../../agents/index.ts';
import type { HookSetup } from '../../agents/kit/agent.ts';
import { UserError } from '../../base/errors.ts';
import { NAME } from '../../base/package.ts';
import { abbreviate } from '../../base/paths.ts';
import { wordsOf } from '../setup/hook-command.ts';
import { installedIn, planSettings } from '../setup/plan.ts';
import { offSwitchIn, readSettings, type SettingsFile } from '../setup/settings-file.ts';
import { fault, note, ok, type Remark, type Setting, warning } from './finding.ts';

function judge(agent: string, setup: HookSetup, file: SettingsFile, place: string): Remark {
  const install = `${NAME} setup ${agent}`;
  const installed = installedIn(file);
  // Throws for a command of ours that was edited past recognition.
  const { changes } = planSettings(file, setup, (each) => ({ program: '', ...each, agent }));
  if (installed === undefined) {
    return note(`${agent}: not installed. Hooks add what files cannot show, such as approvals.`, `Run: ${install}`);
  }
  // A hook fails in silence, so nothing else would tell.
  const lost = wordsOf(installed.program).find((path) => isAbsolute(path) && !existsSync(path));
  if (lost !== undefined)
    return fault(`${agent}: the hooks in ${place} run ${lost}, which is gone.`, `Run: ${install}`);
  const offSwitch = offSwitchIn(file, setup);
  if (offSwitch) {
    return warning(`${agent}: installed, but every hook is turned off.`, `Remove ${offSwitch} from ${place}.`);
  }
  if (changes.length > 0) {
    const more = changes.length > 1 ? `, and ${changes.length - 1} more` : '';
    return warning(`${agent}: out of date in ${place}. Setup would ${changes[0]}${more}.`, `Run: ${install}`);
  }
  return ok(`${agent}: installed in ${place}.`);
}

export function checkHooks({ home, env }: Setting): Remark[] {
  return AGENTS.flatMap(({ name, hooks }) => {
    const path = hooks && resolve(hooks.file(home, env));
    if (!hooks || !path || !existsSync(dirname(path))) return [];
    try {
      return judge(name, hooks, readSettings(path, hooks), abbreviate(path, home));
    } catch (error) {
      if (!(error instanceof UserError)) throw error;
      return warning(`${name}: could not tell, since its settings cannot be read.`, error.message);
    }
  });
}
