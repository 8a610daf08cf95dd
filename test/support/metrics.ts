type Labels = Record<string, string>;

const unescaped = (value: string) => value.replace(/\\(.)/g, (_, char) => (char === 'n' ? '\n' : char));

/** Look-ups in Prometheus text. `labels` need only name those that matter. */
export function parseMetrics(text: string) {
  const samples = [...text.matchAll(/^(\w+)(?:\{(.*)\})? (\S+)$/gm)].map(([, name = '', labels = '', value]) => ({
    name,
    labels: Object.fromEntries(
      [...labels.matchAll(/(\w+)="((?:[^"\\]|\\.)*)"/g)].map(([, k, v = '']) => [k, unescaped(v)]),
    ),
    value: Number(value),
  }));
  const find = (name: string, labels: Labels = {}) =>
    samples.filter((s) => s.name === name && Object.entries(labels).every(([key, value]) => s.labels[key] === value));
  return {
    text,
    samples,
    find,
    sum: (name: string, labels?: Labels) => find(name, labels).reduce((sum, sample) => sum + sample.value, 0),
    value(name: string, labels?: Labels) {
      const found = find(name, labels);
      if (found.length > 1) throw new Error(`${found.length} series of ${name} match ${JSON.stringify(labels)}`);
      return found[0]?.value;
    },
  };
}
