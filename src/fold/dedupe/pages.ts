const PAGE_BITS = 12;
const PAGE_ROWS = 1 << PAGE_BITS;

/** Rows of numbers that grow a page at a time, so that millions of them are never copied, or held twice. */
export class Pages<Page extends Uint32Array | Float64Array> {
  count = 0;
  private readonly pages: Page[] = [];

  constructor(
    private readonly Kind: new (length: number) => Page,
    private readonly width: number,
  ) {}

  /** Adds a row of zeros, and returns its number. */
  add(): number {
    if (this.count % PAGE_ROWS === 0) this.pages.push(new this.Kind(PAGE_ROWS * this.width));
    return this.count++;
  }

  pageOf(row: number): Page {
    return this.pages[row >> PAGE_BITS] as Page;
  }

  /** Where the row starts in its page. */
  placeOf(row: number): number {
    return (row & (PAGE_ROWS - 1)) * this.width;
  }

  /** The rows from `start` up to `end`, as views. */
  between(start: number, end: number): Page[] {
    const parts: Page[] = [];
    for (let row = start; row < end; ) {
      const rows = Math.min(end - row, PAGE_ROWS - (row % PAGE_ROWS));
      parts.push(this.pageOf(row).subarray(this.placeOf(row), this.placeOf(row) + rows * this.width) as Page);
      row += rows;
    }
    return parts;
  }
}
