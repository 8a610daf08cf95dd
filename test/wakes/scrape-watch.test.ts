import { expect, test } from 'vitest';
import { ScrapeWatch } from '../../src/wakes/scrape-watch.ts';

function covers(holdSeconds: number, scrapes: number[]) {
  const watch = new ScrapeWatch();
  for (const second of scrapes) watch.note(second * 1000);
  return watch.hasCovered(holdSeconds * 1000, (scrapes.at(-1) ?? 0) * 1000);
}

test('a break in scraping restarts the hold, however short the look-back finds it', () => {
  expect(covers(60, [0, 15, 30, 45, 60, 75])).toBe(true);
  expect(covers(60, [0, 15, 30, 75, 90, 105])).toBe(false);
  expect(covers(60, [0, 15, 30, 75, 90, 105, 120, 135])).toBe(true);
});

test('the uneven beat of two scrapers is no break', () => {
  expect(covers(60, [0, 1, 15, 16, 30, 31, 45, 46, 60, 61, 75, 76, 90, 91, 105])).toBe(true);
});

test('one break does not hide the next', () => {
  expect(covers(60, [0, 15, 30, 130, 145, 245])).toBe(false);
  expect(covers(60, [0, 15, 30, 130, 145, 245, 260, 360])).toBe(false);
});

test('a break right after the first scrape counts too', () => {
  expect(covers(60, [0, 100, 115])).toBe(false);
});

test('a longer scrape interval soon becomes the usual one', () => {
  expect(covers(60, [0, 1, 2, 3, 63, 123, 183, 243])).toBe(true);
});
