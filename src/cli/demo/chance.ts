import { hash64 } from '../../events/hash.ts';

/** Seeded, so that every run of the demo tells the same stories. */
export class Chance {
  private draws = 0;

  constructor(private readonly seed: string) {}

  /** A whole number, with both ends included. */
  between(least: number, most: number): number {
    const [bits] = hash64(`${this.draws++} ${this.seed}`);
    return least + ((bits >>> 0) % (most - least + 1));
  }

  oneIn(odds: number): boolean {
    return this.between(1, odds) === 1;
  }

  pick<Item>(items: readonly Item[]): Item {
    return items[this.between(0, items.length - 1)] as Item;
  }

  hex(digits: number): string {
    return Array.from({ length: digits }, () => this.between(0, 15).toString(16)).join('');
  }
}
