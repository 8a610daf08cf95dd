import { basename } from 'node:path';
import { compareText } from '../../base/text.ts';
import { stemOf } from './fingerprint.ts';

/** Files written this soon after one another are taken for a copy, whose times say nothing of their order. */
const COPY_GAP_MS = 50;

/**
 * The order to read in, so that a fork finds its history already counted in the original. A copy goes by name, except
 * that the rotations of one log keep the order of their times.
 */
export function oldestFirst<File extends { path: string }>(
  files: Iterable<File>,
  timeOf: (file: File) => number,
): File[] {
  const byTime = [...files].sort((a, b) => timeOf(a) - timeOf(b) || compareText(a.path, b.path));
  let group = 0;
  const grouped = byTime.map((file, i) => {
    if (timeOf(file) - timeOf(byTime[i - 1] ?? file) > COPY_GAP_MS) group++;
    return { file, group, name: `${file.path.slice(0, -basename(file.path).length)}${stemOf(file.path)}.` };
  });
  return grouped.sort((a, b) => a.group - b.group || compareText(a.name, b.name)).map(({ file }) => file);
}
