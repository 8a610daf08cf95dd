import { createRequire } from 'node:module';
import type * as Yaml from 'yaml';

/** Loading takes some 60 ms, which a start with no config file need not spend. */
export function yaml(): typeof Yaml {
  return createRequire(import.meta.url)('yaml');
}
