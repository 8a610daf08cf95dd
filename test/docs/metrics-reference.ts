// The tables of docs/metrics.md, from the catalogue.
import type { TotalDeclaration } from '../../src/fold/counters.ts';
import { GAUGE_SECTIONS, TOTALS } from '../../src/metrics/catalogue.ts';

function table(
  title: string,
  metrics: { name: string; type: string; help: string; labels: readonly string[] }[],
): string {
  const rows = metrics.map(({ name, type, help, labels }) => {
    return `| \`${name}\` | ${type} | ${labels.map((label) => `\`${label}\``).join(', ')} | ${help} |`;
  });
  return [`## ${title}`, '', '| Metric | Type | Labels | Meaning |', '| --- | --- | --- | --- |', ...rows].join('\n');
}

export function metricsReference(): string {
  const totals = Object.entries<TotalDeclaration>(TOTALS).map(([name, total]) => ({
    ...total,
    name,
    type: total.buckets ? 'histogram' : 'counter',
  }));
  const gauges = Object.entries(GAUGE_SECTIONS).map(([title, section]) =>
    table(
      title,
      section.map((gauge) => ({ ...gauge, type: 'gauge' })),
    ),
  );
  return [table('Counters and histograms', totals), ...gauges].join('\n\n');
}
