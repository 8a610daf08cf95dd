// Reading a scrape.

/** The series of one metric, each as its labels and value. */
export function seriesOf(metrics: string, name: string): [labels: string, value: number][] {
  const lines = metrics.matchAll(new RegExp(`^${name}\\{(.*)\\} (\\S+)$`, 'gm'));
  return [...lines].map(([, labels = '', value]) => [labels, Number(value)]);
}

export function sumOf(metrics: string, name: string, label = ''): number {
  return seriesOf(metrics, name).reduce((sum, [labels, value]) => sum + (labels.includes(label) ? value : 0), 0);
}

/** Each session's status, with the reason for a stall: `stalled:hung`. */
export function statusesOf(metrics: string): Map<string, string> {
  const label = (labels: string, name: string): string => new RegExp(`\\b${name}="([^"]*)"`).exec(labels)?.[1] ?? '';
  const bySession = (metric: string, name: string): [string, string][] =>
    seriesOf(metrics, metric)
      .filter(([, value]) => value === 1)
      .map(([labels]) => [label(labels, 'session'), label(labels, name)]);
  const statuses = new Map(bySession('agent_session_status', 'status'));
  for (const [session, reason] of bySession('agent_session_stall_info', 'reason')) {
    statuses.set(session, `${statuses.get(session)}:${reason}`);
  }
  return statuses;
}
