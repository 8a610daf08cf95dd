/** Goes round a changing collection, a share of it at a time. */
export class Rota<Item> {
  private turn?: Iterator<Item>;

  constructor(private readonly items: { readonly size: number; values(): Iterator<Item> }) {}

  next(share: number): Item[] {
    const due: Item[] = [];
    const count = Math.ceil(this.items.size * Math.min(1, share));
    while (due.length < count) {
      this.turn ??= this.items.values();
      const { done, value } = this.turn.next();
      if (done) this.turn = undefined;
      else due.push(value);
    }
    return due;
  }
}
