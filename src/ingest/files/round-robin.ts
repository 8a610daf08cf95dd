/** Goes round a changing collection, a share of it at a time. */
export class RoundRobin<Item> {
  private turn?: Iterator<Item>;

  constructor(private readonly items: { readonly size: number; values(): Iterator<Item> }) {}

  next(share: number): Item[] {
    return this.take(Math.ceil(this.items.size * share));
  }

  /** The next `count` items, or all of them if there are fewer. */
  take(count: number): Item[] {
    const due: Item[] = [];
    while (due.length < Math.min(count, this.items.size)) {
      this.turn ??= this.items.values();
      const { done, value } = this.turn.next();
      if (done) this.turn = undefined;
      else due.push(value);
    }
    return due;
  }
}
