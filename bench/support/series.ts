// Reading a scrape.

/** The series of one metric, each as its labels and value. */
export function seriesOf(metrics: string, name: string): [labels: string, value: number][] {
  const lines = metrics.matchAll(new RegExp(`^${name}\\{(.*)\\} (\\S+)$`, 'gm'));
  return [...lines].map(([, labels = '', value]) => [labels, Number(value)]);
}

export function sumOf(metrics: string, name: string, label = ''): number {
  return seriesOf(metrics, name).reduce((sum, [labels, value]) => sum + (labels.includes(label) ? value : 0), 0);
}
