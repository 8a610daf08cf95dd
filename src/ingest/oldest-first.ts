/** Files written this soon after one another are taken for a copy, whose times say nothing of their order. */
const COPY_GAP_MS = 250;

/** The order to read in, so that a fork finds its history already counted in the original. A copy goes by name. */
export function oldestFirst<File extends { path: string }>(
  files: Iterable<File>,
  timeOf: (file: File) => number,
): File[] {
  const byTime = [...files].sort((a, b) => timeOf(a) - timeOf(b));
  let group = 0;
  const grouped = byTime.map((file, i) => {
    if (timeOf(file) - timeOf(byTime[i - 1] ?? file) > COPY_GAP_MS) group++;
    return { file, group };
  });
  return grouped.sort((a, b) => a.group - b.group || (a.file.path < b.file.path ? -1 : 1)).map(({ file }) => file);
}
