import { setFlagsFromString } from 'node:v8';
import { expect, onTestFinished, test, vi } from 'vitest';
import { economizeAtRest } from '../../src/cli/serve/at-rest.ts';

// V8 cannot be asked what its flags are, and the real ones would slow the tests that follow.
vi.mock('node:v8', () => ({ setFlagsFromString: vi.fn() }));

test('the optimizing compiler stops at rest, stays off for a scrape, and is back within a second of real load', async () => {
  vi.useFakeTimers({ toFake: ['setInterval'] });
  const cpu = vi.spyOn(process, 'cpuUsage');
  onTestFinished(() => {
    cpu.mockRestore();
    vi.useRealTimers();
  });
  const flagsAfter = (seconds: number, share: number) => {
    cpu.mockReturnValue({ user: share * 1e6, system: 0 });
    vi.advanceTimersByTime(seconds * 1000);
    return vi.mocked(setFlagsFromString).mock.calls.flat();
  };
  await economizeAtRest();

  expect(flagsAfter(3, 0.005)).toEqual(['--no-opt']);
  expect(flagsAfter(1, 0.1)).toEqual(['--no-opt']);
  expect(flagsAfter(1, 1)).toEqual(['--no-opt', '--opt']);
  expect(flagsAfter(60, 0.2)).toEqual(['--no-opt', '--opt']);
  expect(flagsAfter(60, 0.005)).toEqual(['--no-opt', '--opt', '--no-opt']);
});
