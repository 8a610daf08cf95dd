import { readFileSync, rmSync } from 'node:fs';
import { join } from 'node:path';
import { expect, test } from 'vitest';
import { startCollector, testClock } from '../support/collector.ts';
import { append, scratchFolder } from '../support/files.ts';
import { fixture } from '../support/recordings.ts';
import { replay } from '../support/replay.ts';
import { until } from '../support/until.ts';
import { followLogs, timed } from './support.ts';

const TRANSCRIPT = fixture('claude-code/long-turn.jsonl');
const LINES = readFileSync(TRANSCRIPT, 'utf8').trim().split('\n');
const MINUTES = 120_000;
const savedCursors = ({ collector }) => JSON.stringify([...collector.ledger.tables.cursors]);

test.each(['while it runs', 'while it is down', 'with its whole home, while it is down'])(
  'of a transcript that is deleted %s only numbers stay, and they know it when it is restored',
  async (when) => {
    const [home, users, clock] = [scratchFolder(), scratchFolder(), testClock()];
    const path = join(users, 'ann/.claude/projects/-secret-plan/secret-name.jsonl');
    const half = LINES.length >> 1;
    append(path, LINES.slice(0, half));
    const start = () => startCollector({ home, clock, config: { homes: [join(users, '*')] } });
    let running = await start();
    expect(savedCursors(running)).toMatch(/secret-plan.*secret-name.*detected/);
    if (when.includes('down')) await running.stop();
    rmSync(when.includes('home') ? join(users, 'ann') : path, { recursive: true });
    if (when.includes('down')) running = await start();
    await running.catchUp();

    clock.advance(MINUTES);
    await until(() => expect(savedCursors(running)).not.toContain('secret'));
    const [[key, cursor]] = running.collector.ledger.tables.cursors;
    expect([key, ...Object.values(cursor)].join('')).toMatch(/^[\0\da-f~:.-]+$/);
    running.collector.ledger.compact();
    expect(readFileSync(join(running.stateDir, 'checkpoint'), 'latin1')).not.toContain('secret-');

    append(path, LINES);
    await running.catchUp();
    const totals = ({ sum }) =>
      ['agent_exporter_lines_total', 'model_tokens_total', 'agent_turns_total'].map((name) => sum(name));
    expect(totals(await running.metrics())).toEqual(totals(await replay(TRANSCRIPT)));
  },
);

test('a month after a log was deleted, nothing of it is left', async () => {
  const logs = await followLogs();
  append(logs.live, timed(0, 1000));
  await logs.sum();
  rmSync(logs.live);
  await logs.sum();
  logs.clock.advance(31 * 86_400_000);
  await logs.sum();
  expect(savedCursors(logs.running)).toBe('[]');
});

test("an agent's own transcript needs no marks", async () => {
  const logs = await followLogs('', 'claude-code');
  append(logs.live, LINES);
  await logs.sum();
  expect([...logs.running.collector.ledger.tables.cursors.keys()]).toEqual([logs.live]);
});
