import { appendFileSync, mkdirSync, mkdtempSync } from 'node:fs';
import { homedir } from 'node:os';
import { dirname, join } from 'node:path';

/** A new folder inside the scratch home, which is removed with it. */
export const scratchFolder = () => mkdtempSync(join(homedir(), 'scratch-'));

export const jsonLines = (records: (object | string)[]) =>
  records.map((record) => `${typeof record === 'string' ? record : JSON.stringify(record)}\n`).join('');

export function append(path: string, content: (object | string)[] | string | Buffer) {
  mkdirSync(dirname(path), { recursive: true });
  appendFileSync(path, Array.isArray(content) ? jsonLines(content) : content);
  return path;
}
