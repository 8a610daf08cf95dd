import { expect, test } from 'vitest';
import { CrashTrial } from '../../bench/reliability/crash.ts';
import { scratchFolder } from '../support/files.ts';

test('through SIGKILL at random moments everything counts once, and no counter falls', async () => {
  const trial = new CrashTrial(scratchFolder(), 1);
  await trial.run(7);
  expect(trial.faults).toEqual([]);
  expect(trial.scrapes).toBeGreaterThan(0);
}, 180_000);
