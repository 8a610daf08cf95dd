import { writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { expect, test } from 'vitest';
import { startCollector, testClock } from '../support/collector.ts';
import { append } from '../support/files.ts';
import { parseMetrics } from '../support/metrics.ts';
import * as s from './stella-support.ts';

test('a timestamped stream that is read again counts no turn twice, and a later run counts', async () => {
  const { home, url, catchUp } = await startCollector({ clock: testClock(s.T0 + 5 * s.MINUTE) });
  const path = join(home, `.stella/sessions/${s.SESSION}/stdout.log`);
  const turn = [s.stage(), s.usage(), s.toolStart(), s.toolResult(), s.end('turn_complete')];
  async function turnsAfterWriting(from: number) {
    append(path, s.timed([...turn, ...turn, s.end('run_complete')], from));
    await catchUp();
    writeFileSync(path, '');
    await catchUp();
    return parseMetrics(await (await fetch(`${url}/metrics`)).text()).sum('agent_turns_total');
  }
  expect(await turnsAfterWriting(s.T0)).toBe(2);
  expect(await turnsAfterWriting(s.T0)).toBe(2);
  expect(await turnsAfterWriting(s.T0 + s.MINUTE)).toBe(4);
});
