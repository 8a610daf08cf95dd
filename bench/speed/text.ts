// Made-up code, logs and prose for the benchmark's histories. None of it repeats with a short period: a processor
// would learn where the escapes fall, and every parser would look faster than it is on real text.
import { Random } from '../support/random.ts';

/** Far longer than a branch predictor remembers, and than any one text that is cut from it. */
const LENGTH = 2_000_000;
const random = new Random(7);

const repeat = (count: number, part: () => string): string[] => Array.from({ length: count }, part);

const WORDS =
  `a an the of to in is it so if and not for with from that each first before after total price item cart rate tax
  order user request config value result error state index handler rounds returns because should missing`.split(/\s+/);
const word = (): string => random.pick(WORDS);
const words = (most: number): string => repeat(random.between(1, most), word).join(' ');
const name = (): string => repeat(random.between(1, 3), word).join('_');
const indent = (): string => random.pick(['', '  ', '  ', '    ', '    ', '      ', '        ', '\t', '\t\t']);

/** Each kind of line, after how many of 100 lines are of that kind. */
const CODE_LINES: [number, () => string][] = [
  [12, () => ''],
  [12, () => indent() + random.pick(['}', '});', '},', ')'])],
  [20, () => `${indent()}const ${name()} = ${name()}(${name()}, ${random.between(0, 999)});`],
  [14, () => `${indent()}if (${name()}.${word()} === "${words(2)}") return ${name()};`],
  [12, () => `${indent()}"${name()}": "${words(4)}",`],
  [10, () => `${indent()}// ${words(14)}`],
  [5, () => `import { ${name()} } from "../${word()}/${name()}";`],
  [8, () => `2026-03-02 10:14:${random.between(10, 59)} INFO  ${words(5)} path=/api/${word()} status=200`],
  [3, () => `${indent()}${name()}.replace(/\\s+${word()}\\.\\d/g, "${word()}\\n");`],
  [2, () => `${indent()}${name()} = ${name()};\r`],
  [1, () => `\u001b[32m${words(3)}\u001b[0m ${words(6)}`],
  // It quotes a transcript's own fields, which a reader that only scans bytes would count.
  [1, () => '  expect(parse(line)).toEqual({"type":"assistant","usage":{"output_tokens":9}});'],
];

const PROSE_LINES: [number, () => string][] = [
  [25, () => ''],
  [10, () => `## ${words(4)}`],
  [30, () => `- ${words(12)} \`${name()}\` ${words(8)}.`],
  [25, () => `${words(30)}. ${words(20)}.`],
  [10, () => `${words(12)} "${words(3)}" ${words(12)}.`],
];

function textOf(kinds: [number, () => string][]): string {
  const deck = kinds.flatMap(([share, line]) => Array.from({ length: share }, () => line));
  let text = '';
  while (text.length < LENGTH) text += `${random.pick(deck)()}\n`;
  return text;
}

export const CODE = textOf(CODE_LINES);
export const PROSE = textOf(PROSE_LINES);
export const BASE64 = Buffer.from(Array.from({ length: LENGTH }, () => random.between(0, 255))).toString('base64');

/** `length` characters of one of these texts, from anywhere in it. */
export function excerpt(source: string, length: number, from: Random): string {
  const start = from.between(0, Math.max(0, source.length - Math.ceil(length)));
  return source.slice(start, start + length);
}
