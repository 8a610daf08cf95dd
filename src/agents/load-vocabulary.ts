import { createRequire } from 'node:module';
import type * as Vocabulary from '../events/vocabulary.ts';

let loaded: typeof Vocabulary | undefined;

/**
 * The schema library is slow to start, and a thread that reads transcripts never needs it. Only compiled code can be
 * loaded without waiting, so the vocabulary comes from the build even when this module does not.
 */
export function vocabulary(): typeof Vocabulary {
  loaded ??= createRequire(import.meta.url)('../../dist/cli/vocabulary.js') as typeof Vocabulary;
  return loaded;
}
