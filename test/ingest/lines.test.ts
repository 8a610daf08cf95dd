import fc from 'fast-check';
import { expect, test } from 'vitest';
import { LineSplitter, MAX_LINE_BYTES } from '../../src/ingest/lines.ts';

function split(chunks: Buffer[]) {
  const lines: string[] = [];
  const splitter = new LineSplitter(
    { offset: 0, line: 0 },
    { line: (bytes) => lines.push(bytes.toString()), tooLong: (at) => lines.push(`too long at ${at.offset}`) },
  );
  for (const chunk of chunks) splitter.push(chunk);
  splitter.finish(true);
  return { lines, offset: splitter.position.offset };
}

const SAVED_AS = {
  clean: (text: string) => Buffer.from(text),
  'BOM and CRLF': (text: string) => Buffer.from(`\ufeff${text.replaceAll('\n', '\r\n')}`),
  'blank lines': (text: string) => Buffer.from(`\n${text.replaceAll('\n', '\n \n\n')}`),
  'no last newline': (text: string) => Buffer.from(text.trimEnd()),
  'UTF-16 LE': (text: string) => Buffer.from(`\ufeff${text.replaceAll('\n', '\r\n')}`, 'utf16le'),
  'UTF-16 BE': (text: string) => Buffer.from(`\ufeff${text}`, 'utf16le').swap16(),
};

test.each(Object.entries(SAVED_AS))('a file saved with %s gives the same lines at any chunk boundary', (_, save) => {
  // U+2028 ends a line for some readers, and U+0A0A and U+010A hold the byte 0x0A in UTF-16.
  const text = fc.string({ unit: fc.constantFrom('a', 'é', '\u2028', '\u0a0a', '\u010a', '\u0a00', '😀') });
  const property = fc.property(fc.array(text, { minLength: 1 }), fc.array(fc.nat(200)), (texts, cuts) => {
    const lines = texts.map((value) => JSON.stringify({ value }));
    const bytes = save(`${lines.join('\n')}\n`);
    const ends = [...cuts.sort((a, b) => a - b), bytes.length + 200];
    const chunks = ends.map((end, i) => bytes.subarray(ends[i - 1] ?? 0, end));
    expect(split(chunks)).toEqual({ lines, offset: bytes.length });
  });
  fc.assert(property, { seed: 1, numRuns: 200 });
});

test('a line past the limit is dropped as it comes, and its neighbours are kept', () => {
  const filler = Array(9).fill(Buffer.alloc(MAX_LINE_BYTES / 8, 'x'));
  expect(split([Buffer.from('{}\n'), ...filler, Buffer.from('\n[]\n')]).lines).toEqual(['{}', 'too long at 3', '[]']);
});

// https://github.com/anthropics/claude-code/issues/81843
test('a run of NUL bytes does not cost the record after it', () => {
  expect(split([Buffer.from('{}\n\0\0\0\0{"a":1}\n')]).lines).toEqual(['{}', '{"a":1}']);
});
