import { copyFileSync, truncateSync } from 'node:fs';
import { join } from 'node:path';
import { expect, onTestFinished, test, vi } from 'vitest';
import { LineSplitter } from '../../src/ingest/lines.ts';
import { startCollector } from '../support/collector.ts';
import { append, scratchFolder } from '../support/files.ts';

const call = (output: number) => ({ type: 'model_call', session: 's', output });

test('a file that is copied and truncated in the middle of a read counts once', async () => {
  const folder = scratchFolder();
  const log = append(join(folder, 'events.jsonl'), [call(1)]);
  const collector = await startCollector({ config: { sources: [`native=${folder}/*`] } });
  const { finish } = LineSplitter.prototype;
  const rotation = vi.spyOn(LineSplitter.prototype, 'finish').mockImplementationOnce(function (isFinal) {
    copyFileSync(log, `${log}.1`);
    truncateSync(log);
    finish.call(this, isFinal);
  });
  onTestFinished(() => rotation.mockRestore());
  append(log, [call(10)]);
  await collector.catchUp();
  await collector.catchUp();
  expect(rotation).toHaveBeenCalled();
  expect((await collector.metrics()).sum('model_tokens_total')).toBe(11);
});
