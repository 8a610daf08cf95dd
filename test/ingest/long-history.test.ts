import { renameSync, rmSync, utimesSync } from 'node:fs';
import { join } from 'node:path';
import { expect, test } from 'vitest';
import { unlistOldSessions } from '../../src/fold/review.ts';
import { Fleet } from '../fold/support.ts';
import { startCollector } from '../support/collector.ts';
import { append, scratchFolder } from '../support/files.ts';
import { replay } from '../support/replay.ts';

const DAY = 86_400_000;
const call = (session: string, time?: number) => ({ type: 'model_call', session, time, output: 1, cost_usd: 1 });

function writeOld(path: string, records: object[], time: number) {
  utimesSync(append(path, records), time / 1000, time / 1000);
}

test('files whose cursors are packed are followed through growth, a move and a restart', async () => {
  const [home, folder] = [scratchFolder(), scratchFolder()];
  const old = Date.now() - 9 * DAY;
  const pathOf = (i: number) => join(folder, `${i}.jsonl`);
  for (let i = 0; i < 140; i++) writeOld(pathOf(i), [call(`s${i}`, old)], old);
  const options = { home, config: { sources: [`native=${folder}`] } };
  const first = await startCollector(options);
  await first.collector.tidy();
  const { cursors } = first.collector.ledger.tables;
  expect(cursors.get(pathOf(10))).not.toBe(cursors.get(pathOf(10)));

  append(pathOf(10), [call('s10')]);
  renameSync(pathOf(11), join(folder, 'moved.jsonl'));
  rmSync(pathOf(12));
  await first.catchUp();
  expect((await first.metrics()).sum('model_calls_total')).toBe(141);
  expect((await first.session('s10')).cost_usd).toBe(2);
  first.collector.ledger.compact();
  await first.stop();
  expect((await (await startCollector(options)).metrics()).sum('model_calls_total')).toBe(141);
});

test('a first catch-up shelves only what is history, and takes a shelved session up again whole', () => {
  const world = new Fleet().post(
    { type: 'model_call', session: 'old', cost_usd: 1 },
    { type: 'session_started', session: 'has-process', pid: 7 },
    { type: 'parked', session: 'parked', kind: 'cron' },
    { type: 'heartbeat', session: 'latest' },
  );
  const ids = () => [...world.state.sessions.values()].map((session) => session.id);
  const { lastEventAt } = world.state.sessions.get('native\nold');
  unlistOldSessions(world.state, lastEventAt + 60_000, 1);
  expect(ids()).toHaveLength(4);
  unlistOldSessions(world.state, lastEventAt + DAY, 1);
  expect(ids()).toEqual(['has-process', 'parked', 'latest']);
  world.post({ type: 'model_call', session: 'old', cost_usd: 2 });
  expect(world.state.sessions.get('native\nold').costUsd).toBe(3);
});

test('a log that was rotated a moment ago is still read before its successor', async () => {
  const folder = scratchFolder();
  const time = Date.now() - DAY;
  writeOld(join(folder, 'events.jsonl.1'), [{ type: 'session_started', session: 's', project: 'shop', time }], time);
  writeOld(join(folder, 'events.jsonl'), [call('s', time)], time + 3);
  expect((await replay(join(folder, 'events.jsonl*'))).sum('model_calls_total', { project: 'shop' })).toBe(1);
});

test('files are read oldest first, but a copy, whose files all date from one moment, by name', async () => {
  const counted = async (gapMs: number) => {
    const folder = scratchFolder();
    const time = Date.now() - DAY;
    for (const [i, project] of ['b', 'a'].entries()) {
      const rows = [
        { type: 'session_info', session: 's', project, time },
        { ...call('s', time), id: 'same' },
      ];
      writeOld(join(folder, `${project}.jsonl`), rows, time + i * gapMs);
    }
    return (await replay(folder)).find('model_calls_total').map(({ labels }) => labels.project);
  };
  expect([await counted(5000), await counted(3)]).toEqual([['b'], ['a']]);
});
