import { readFileSync } from 'node:fs';

/** A file that ships with this package. This module lies two levels down, both in `src/base/` and in `dist/cli/`. */
export function inPackage(path: string): URL {
  return new URL(`../../${path}`, import.meta.url);
}

export const NAME = 'agent-state-metrics';
export const VERSION: string = JSON.parse(readFileSync(inPackage('package.json'), 'utf8')).version;
