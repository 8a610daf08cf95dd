// Git keeps no file times, yet `replay` orders a folder by them and dates a log that has no times of its own by them.
// Before any test runs, every fixture gets the same time, so that a folder is always read in the order of its names.
import { readdirSync, statSync, utimesSync } from 'node:fs';
import { join } from 'node:path';
import { fixture } from './recordings.ts';

const AFTER_THE_RECORDINGS = new Date('2026-12-26T00:00:00Z');

export function setup() {
  for (const entry of readdirSync(fixture(''), { recursive: true, withFileTypes: true })) {
    const path = join(entry.parentPath, entry.name);
    if (entry.isFile() && statSync(path).mtimeMs !== AFTER_THE_RECORDINGS.getTime()) {
      utimesSync(path, AFTER_THE_RECORDINGS, AFTER_THE_RECORDINGS);
    }
  }
}
