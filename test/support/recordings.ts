import { existsSync } from 'node:fs';
import { fileURLToPath } from 'node:url';

/** The full set of recordings, which is kept beside the repository and not in it. */
export const RECORDINGS = fileURLToPath(new URL('../../../shared/recordings', import.meta.url));
export const hasRecordings = existsSync(RECORDINGS);

export const fixture = (path: string) => fileURLToPath(new URL(`../fixtures/${path}`, import.meta.url));
