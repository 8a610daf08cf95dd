import { createRequire } from 'node:module';
import type * as Vocabulary from '../events/vocabulary.ts';

/**
 * The schema library is slow to start, and a thread that reads transcripts never needs it. Only compiled code can be
 * loaded without waiting, so the vocabulary comes from the build even when this module does not.
 */
export function loadVocabulary(): typeof Vocabulary {
  return createRequire(import.meta.url)('../../dist/cli/vocabulary.js');
}
