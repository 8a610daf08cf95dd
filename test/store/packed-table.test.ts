import fc from 'fast-check';
import { expect, test } from 'vitest';
import { Table } from '../../src/fold/table.ts';
import { PackedTable } from '../../src/store/packed-table.ts';

test('a table gives the same values, order and changes whether or not it packs them', () => {
  const change = fc.tuple(
    fc.constantFrom('set', 'set', 'set', 'delete', 'newest'),
    fc.nat(400),
    fc.string({ unit: 'binary' }),
  );
  const property = fc.property(fc.array(change, { minLength: 600, maxLength: 900 }), (changes) => {
    const [plain, packed] = [new Table(), new PackedTable<{ text: string; i: number }>()];
    for (const [i, [kind, number, text]] of changes.entries()) {
      for (const table of [plain, packed]) {
        if (kind === 'delete') table.delete(`${number}`);
        else if (kind === 'set') table.set(`${number}`, { text: `${text}\n`, i });
        else table.setNewest(`${number}`, { text, i }, 250);
        if (i % 250 === 0) table.changed.clear();
      }
      if (i % 100 === 0) packed.pack((value) => value.i % 7 !== 0, 150);
    }
    expect([...packed]).toEqual([...plain]);
    expect(packed.size).toBe(plain.size);
    expect(packed.changed).toEqual(plain.changed);
    // Only a packed value is a new copy each time.
    expect([...packed.keys()].some((key) => !Object.is(packed.get(key), packed.get(key)))).toBe(true);
  });
  fc.assert(property, { seed: 1, numRuns: 15, unbiased: true });
});
