const MILLISECONDS = { ms: 1, s: 1000, m: 60_000, h: 3_600_000, d: 86_400_000 } as const;
const BARE_NUMBER = /^\d+(\.\d+)?$/;
const PART = /(\d+(?:\.\d+)?)(ms|s|m|h|d) */gy;

/** Milliseconds in "500ms", "90s", "1h30m" or "2d". A bare number is seconds. Anything else is undefined. */
export function parseDuration(text: string | number): number | undefined {
  const total = typeof text === 'number' ? text * 1000 : sumOfParts(text.trim());
  return total !== undefined && total >= 0 && total <= Number.MAX_SAFE_INTEGER ? Math.round(total) : undefined;
}

function sumOfParts(text: string): number | undefined {
  if (BARE_NUMBER.test(text)) return Number(text) * 1000;
  let total = 0;
  let consumed = 0;
  for (const [part, amount, unit] of text.matchAll(PART)) {
    total += Number(amount) * MILLISECONDS[unit as keyof typeof MILLISECONDS];
    consumed += part.length;
  }
  return consumed > 0 && consumed === text.length ? total : undefined;
}

/** Milliseconds as Prometheus and Alertmanager write a duration, such as `1h30m`. */
export function span(milliseconds: number): string {
  let text = '';
  let rest = milliseconds;
  for (const unit of ['h', 'm', 's', 'ms'] as const) {
    const size = MILLISECONDS[unit];
    if (rest >= size) text += `${Math.floor(rest / size)}${unit}`;
    rest %= size;
  }
  return text || '0s';
}
