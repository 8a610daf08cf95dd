import * as fs from 'node:fs';
import { join } from 'node:path';
import { gzipSync } from 'node:zlib';
import fc from 'fast-check';
import { expect, test } from 'vitest';
import { startCollector } from '../support/collector.ts';
import { append, scratchFolder } from '../support/files.ts';

const ROUNDS = Number(process.env.FUZZ_ROUNDS ?? 40) / 4;
const CHANGES = [
  'append',
  'half a line',
  'cut',
  'rotate',
  'copy and cut',
  'move',
  'delete',
  'restart',
  'compress',
  'trim',
  'redact',
  'restore',
] as const;
const step = fc.record({ change: fc.constantFrom('append', ...CHANGES), slot: fc.nat(1), isRead: fc.boolean() });

async function play(steps) {
  const home = scratchFolder();
  const logs = join(home, 'logs');
  const start = () => startCollector({ home, config: { sources: [`native=${logs}`], watch_processes: false } });
  let collector = await start();
  const files = [0, 1].map((slot) => ({ path: join(logs, `${slot}.jsonl`), rest: '' }));
  let serial = 0;
  let whole = 0;

  // Each line has a model of its own and no id, so a line that is lost or read twice shows by name.
  const line = () => `{"type":"model_call","session":"s","model":"m${serial++}","output":1,"note":"secret"}\n`;
  const write = (file) => {
    append(file.path, file.rest || line());
    file.rest = '';
    whole++;
  };
  const check = async () => {
    await collector.catchUp();
    const metrics = await collector.metrics();
    expect(metrics.find('model_calls_total').map(({ value }) => value)).toEqual(Array(whole).fill(1));
    expect(metrics.sum('agent_exporter_bad_lines_total')).toBe(0);
  };

  for (const [i, { change, slot, isRead }] of steps.entries()) {
    const file = files[slot];
    if (change !== 'restart') write(file);
    // What is destroyed before anyone could read it is owed to no one.
    if (['cut', 'delete', 'trim', 'redact', 'restore'].includes(change)) await check();
    if (change === 'half a line') {
      const next = line();
      append(file.path, next.slice(0, 5 + i));
      file.rest = next.slice(5 + i);
    }
    // As logrotate names it. A copy under an unrelated name is another file.
    if (change === 'copy and cut') fs.copyFileSync(file.path, file.path.replace(/jsonl$/, `${i}.jsonl`));
    if (change === 'cut' || change === 'copy and cut') fs.truncateSync(file.path);
    if (change === 'rotate') fs.renameSync(file.path, join(logs, `old-${i}.jsonl`));
    if (change === 'delete') fs.rmSync(file.path);
    if (change === 'compress') {
      fs.writeFileSync(file.path.replace(/jsonl$/, `${i}.jsonl.gz`), gzipSync(fs.readFileSync(file.path)));
      fs.rmSync(file.path);
      append(file.path, '');
    }
    if (change === 'trim' || change === 'redact') {
      const text = fs.readFileSync(file.path, 'utf8');
      const edited = change === 'trim' ? text.slice(text.indexOf('\n') + 1) : text.replaceAll('secret', 'x');
      fs.renameSync(append(join(home, 'draft'), edited), file.path);
    }
    if (change === 'restore') {
      fs.cpSync(file.path, join(home, 'backup'), { preserveTimestamps: true });
      fs.rmSync(file.path);
      await check();
      fs.renameSync(join(home, 'backup'), file.path);
    }
    if (change === 'move') {
      const to = join(logs, `folder-${i}`, 'moved.jsonl');
      fs.mkdirSync(join(to, '..'));
      fs.renameSync(file.path, to);
      file.path = to;
    }
    if (change === 'restart') {
      await collector.stop();
      write(file);
      collector = await start();
    }
    // A file that gets new content and a new name at once is another file.
    if (isRead || ['trim', 'redact', 'restore'].includes(change)) await check();
  }
  await check();
  await collector.stop();
}

test('every line counts once through random appends, cuts, edits, rotations, moves and restarts', {
  timeout: 120_000,
}, async () => {
  const steps = fc.array(step, { minLength: 1, maxLength: 16, size: 'max' });
  await fc.assert(fc.asyncProperty(steps, play), { seed: 7, numRuns: Math.ceil(ROUNDS), endOnFailure: true });
});
