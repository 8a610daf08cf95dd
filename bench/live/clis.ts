// The real agents, from npm, at the versions that their drivers were written against.
import { execFileSync } from 'node:child_process';
import { existsSync, readFileSync } from 'node:fs';
import { join } from 'node:path';
import { fileURLToPath } from 'node:url';
import type { Driver } from './drivers/driver.ts';
import { type Agent, DRIVERS } from './drivers/index.ts';

function installedVersion(prefix: string, { npm }: Driver): string | undefined {
  const manifest = join(prefix, 'node_modules', npm.name, 'package.json');
  return existsSync(manifest) ? JSON.parse(readFileSync(manifest, 'utf8')).version : undefined;
}

/** Returns the npm prefix. Install scripts are allowed, since Claude Code's puts its binary in place. */
export function installClis(): string {
  const prefix = fileURLToPath(new URL('../../.cache/agent-clis', import.meta.url));
  const missing = Object.values(DRIVERS).filter((driver) => installedVersion(prefix, driver) !== driver.npm.version);
  if (missing.length > 0) {
    const flags = ['--prefix', prefix, '--save-exact', '--no-audit', '--no-fund'];
    const packages = missing.map(({ npm }) => `${npm.name}@${npm.version}`);
    execFileSync('npm', ['install', ...flags, ...packages], { stdio: ['ignore', 2, 2] });
  }
  return prefix;
}

/** Another version is allowed, since that is how a new release of an agent is tried. */
export function checkClis(prefix: string, agents: Agent[]): void {
  for (const driver of agents.map((agent) => DRIVERS[agent])) {
    const { name, version } = driver.npm;
    const installed = installedVersion(prefix, driver);
    if (!installed) throw new Error(`${name} is not installed in ${prefix}.`);
    if (installed !== version) console.error(`Running ${name} ${installed}, not the pinned ${version}.`);
  }
}
