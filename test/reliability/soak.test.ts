import { expect, test } from 'vitest';
import { soak } from '../../bench/reliability/soak.ts';
import { scratchFolder } from '../support/files.ts';

test('sessions that come and go leave the listing and the series flat, and next to nothing in memory', async () => {
  const readings = [];
  for await (const reading of soak(scratchFolder(), [12_000, 24_000])) readings.push(reading);
  const [early, late] = readings;
  const growthPerSession = (measure: string) => (late[measure] - early[measure]) / (late.sessions - early.sessions);
  expect(late).toMatchObject({ calls: 24_000, ids: 24_000, listed: early.listed, series: early.series });
  // The cursors and marks of deleted files, and the streams, are still short of their caps, which only the benchmark reaches.
  expect(growthPerSession('tableBytes')).toBeLessThan(60);
  expect(growthPerSession('heapBytes')).toBeLessThan(350);
}, 180_000);
