import { readFileSync, writeFileSync } from 'node:fs';
import { fileURLToPath } from 'node:url';
import { expect } from 'vitest';

export const inRepository = (path: string) => fileURLToPath(new URL(`../../${path}`, import.meta.url));

const MARK = '<!-- Generated from here on. Refresh with: npm run generate -->';

/** Fails when a committed file is stale. `npm run generate` rewrites it instead. */
export function expectGenerated(path: string, content: string) {
  if (process.env.UPDATE_GENERATED) writeFileSync(inRepository(path), content);
  expect(readFileSync(inRepository(path), 'utf8'), `${path} is stale: run "npm run generate"`).toBe(content);
}

/** The same, for a page whose opening is written by hand. */
export function expectGeneratedEnding(path: string, ending: string) {
  const [opening] = readFileSync(inRepository(path), 'utf8').split(MARK);
  expectGenerated(path, `${opening}${MARK}\n\n${ending}\n`);
}

/** The same, for named parts of a file. Each lies between a comment `Generated: NAME.` and one `End of generated`. */
export function expectGeneratedParts(path: string, parts: Record<string, string[]>) {
  let content = readFileSync(inRepository(path), 'utf8');
  for (const [name, lines] of Object.entries(parts)) {
    const part = new RegExp(`^(( *).*Generated: ${name}\\..*\\n)[^]*?(?=^.*End of generated)`, 'm');
    expect(content, `${path} has no place for "${name}"`).toMatch(part);
    content = content.replace(part, (_, mark, indent) => mark + lines.map((line) => `${indent}${line}\n`).join(''));
  }
  expectGenerated(path, content);
}
