import { readFileSync } from 'node:fs';
import { join } from 'node:path';
import { describe, expect, test } from 'vitest';
import { append, scratchFolder } from '../support/files.ts';
import { fixture } from '../support/recordings.ts';
import { replay, replayLines } from '../support/replay.ts';
import { complete, counters, meta, record, rolloutsIn, turn, usage } from './codex-support.ts';

describe('Codex rollouts joined into one stream', () => {
  test('are each a session, with its own status and usage', async () => {
    const first = [meta(0, { id: 'a' }), ...turn(0, 't-a'), record(1, 'r-a', usage(100))];
    const second = [meta(5, { id: 'b' }), ...turn(5, 't-b'), record(6, 'r-b', usage(20)), complete(7)];
    const { sessions, sum } = await replayLines([...first, ...second]);
    expect(Object.fromEntries(sessions.map(({ id, status }) => [id, status]))).toEqual({ a: 'working', b: 'idle' });
    expect(sum('model_tokens_total')).toBe(120);
  });

  test.each(['fork', 'subagent'])('count as the separate files of a %s do', async (name) => {
    const paths = rolloutsIn(fixture(`recordings/codex/${name}`));
    const lines = paths.flatMap((path) => readFileSync(path, 'utf8').trim().split('\n'));
    const [apart, joined] = [await replay(paths), await replay(append(join(scratchFolder(), 'all.jsonl'), lines))];
    expect(counters(joined)).toEqual(counters(apart));
    expect(joined.sessions.map(({ id }) => id)).toEqual(apart.sessions.map(({ id }) => id));
  });
});
