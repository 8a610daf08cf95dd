/** A seeded source of numbers (mulberry32), so that a benchmark's input is the same on every run. */
export class Random {
  constructor(private state: number) {}

  /** A whole number from `low` to `high`, both included. */
  between(low: number, high: number): number {
    this.state = (this.state + 0x6d2b79f5) | 0;
    let bits = Math.imul(this.state ^ (this.state >>> 15), this.state | 1);
    bits ^= bits + Math.imul(bits ^ (bits >>> 7), bits | 61);
    return low + Math.floor((((bits ^ (bits >>> 14)) >>> 0) / 2 ** 32) * (high - low + 1));
  }

  pick<Item>(items: readonly Item[]): Item {
    return items[this.between(0, items.length - 1)] as Item;
  }

  chance(percent: number): boolean {
    return this.between(1, 100) <= percent;
  }

  /** Half of the values are below `median`. `sigma` is the standard deviation of their logarithm. */
  logNormal(median: number, sigma: number): number {
    const unit = (): number => this.between(1, 2 ** 30) / 2 ** 30;
    return median * Math.exp(sigma * Math.sqrt(-2 * Math.log(unit())) * Math.cos(2 * Math.PI * unit()));
  }

  /** A value with the given percentiles, which run from 0 to 100. Between two of them it grows geometrically. */
  withPercentiles(percentiles: readonly (readonly [rank: number, value: number])[]): number {
    const rank = this.between(1, 100_000) / 1000;
    const above = percentiles.findIndex(([percentile]) => percentile >= rank);
    const [[from, low] = [0, 1], [to, high] = [1, 1]] = percentiles.slice(above - 1);
    return low * (high / low) ** ((rank - from) / (to - from));
  }

  hex(digits: number): string {
    let text = '';
    while (text.length < digits)
      text += this.between(2 ** 24, 2 ** 25 - 1)
        .toString(16)
        .slice(1);
    return text.slice(0, digits);
  }

  uuid(): string {
    return `${this.hex(8)}-${this.hex(4)}-4${this.hex(3)}-8${this.hex(3)}-${this.hex(12)}`;
  }
}
