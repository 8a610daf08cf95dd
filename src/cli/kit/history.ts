// What the commands that read a whole history share: where to look, and how to tell of progress and damage.
import { homedir } from 'node:os';
import { reasonOf } from '../../base/errors.ts';
import type { History } from '../../collector/replay/history.ts';
import type { Config } from '../../config/schema.ts';
import type { Problem } from '../../ingest/decoder.ts';
import { loadPriceList } from '../../prices/price-list.ts';
import { Progress } from './progress.ts';
import { printable } from './terminal.ts';

export function warn(text: string): void {
  process.stderr.write(`warning: ${printable(text)}\n`);
}

export function reportDamage(path: string, problems: Problem[], count: number): void {
  const file = path === '-' ? 'stdin' : path;
  for (const { line, offset, cause } of problems) {
    warn(`${file}:${line}: skipped a damaged line at offset ${offset}: ${cause}`);
  }
  if (count > problems.length) warn(`${file}: skipped ${count - problems.length} more`);
}

export function withHistory<Result>(
  paths: readonly string[],
  config: Config,
  read: (history: History) => Promise<Result>,
): Promise<Result> {
  const progress = new Progress('Reading');
  const reading = read({
    paths,
    config,
    home: homedir(),
    env: process.env,
    now: Date.now(),
    onDamage: reportDamage,
    onUnreadable: (path, error) => warn(`${path}: cannot read it: ${reasonOf(error)}`),
    onProgress: progress.update.bind(progress),
  });
  // It loads while a thread starts to read.
  loadPriceList();
  return reading.finally(() => progress.clear());
}
