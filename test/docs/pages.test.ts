import { existsSync, readdirSync, readFileSync } from 'node:fs';
import { dirname, join } from 'node:path';
import { marked, type Token } from 'marked';
import { expect, test } from 'vitest';
import { inRepository } from '../support/generated.ts';

const markdownIn = (folder: string) =>
  readdirSync(inRepository(folder), { recursive: true, encoding: 'utf8' })
    .filter((name) => name.endsWith('.md'))
    .map((name) => join(folder, name));

const PAGES = markdownIn('docs');

function tokensOf(page: string) {
  const tokens: Token[] = [];
  marked.walkTokens(marked.lexer(readFileSync(inRepository(page), 'utf8')), (token) => void tokens.push(token));
  return tokens;
}

function relativeLinksOf(page: string): string[] {
  return tokensOf(page)
    .flatMap((token) => (token.type === 'link' || token.type === 'image' ? token.href : []))
    .filter((href) => !URL.canParse(href));
}

/** As GitHub makes them: lower case, with no punctuation, and a hyphen for each space. */
function anchorsOf(page: string): string[] {
  return tokensOf(page)
    .flatMap((token) => (token.type === 'heading' ? token.text.toLowerCase() : []))
    .map((heading) => heading.replace(/[^\p{L}\p{N}_ -]/gu, '').replaceAll(' ', '-'));
}

function resolves(page: string, link: string) {
  const [path, anchor] = link.split('#');
  const target = path ? join(dirname(page), path) : page;
  return existsSync(inRepository(target)) && (anchor === undefined || anchorsOf(target).includes(anchor));
}

test('the manual has at most 16 pages', () => {
  expect(PAGES.length).toBeLessThanOrEqual(16);
});

test('the README links every page', () => {
  expect(relativeLinksOf('README.md').map((link) => link.split('#')[0])).toEqual(expect.arrayContaining(PAGES));
});

test('every relative link leads to a file, and every anchor to a heading', () => {
  const broken = ['README.md', 'CHANGELOG.md', ...PAGES, ...markdownIn('runbooks')].flatMap((page) =>
    relativeLinksOf(page).flatMap((link) => (resolves(page, link) ? [] : `${page}: ${link}`)),
  );
  expect(broken).toEqual([]);
});
