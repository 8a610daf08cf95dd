// Every recording that has hooks: beside its files in any order, and alone.
import { existsSync, readdirSync, readFileSync } from 'node:fs';
import { join } from 'node:path';
import { describe, expect, test } from 'vitest';
import { append, scratchFolder } from '../support/files.ts';
import { RECORDINGS, scenariosOf } from '../support/recordings.ts';
import { replay } from '../support/replay.ts';
import { counters } from './codex-support.ts';

const HOUR = 3_600_000;
const HOOK_LOG = /^(?:hooks|hooks-command|statusline)\.jsonl$/;
const SESSION_FILE = /^(?:claude-home\/(?:projects\/.*\.jsonl$|sessions\/)|codex-home\/.*rollout-.*\.jsonl$)/;

const linesOf = (path) => readFileSync(path, 'utf8').split('\n').filter(Boolean);
const recordings = ['claude-code', 'codex']
  .flatMap((agent) => scenariosOf(agent).map((name) => `${agent}/${name}`))
  .filter((name) => readdirSync(join(RECORDINGS, name)).some((file) => /^hooks.*\.jsonl$/.test(file)));

/** The hooks and the status line as one log, in the order in which they arrived. */
function hookLog(folder, until = Number.POSITIVE_INFINITY) {
  const records = readdirSync(folder)
    .filter((file) => HOOK_LOG.test(file))
    .flatMap((file) => linesOf(join(folder, file)).map((line) => JSON.parse(line)))
    .filter((record) => Date.parse(record.received_at) <= until)
    .sort((a, b) => Date.parse(a.received_at) - Date.parse(b.received_at));
  return records.length > 0 ? [append(join(scratchFolder(), 'hooks.jsonl'), records)] : [];
}

function filesAt(folder, checkpoint) {
  const scratch = scratchFolder();
  const sizes = checkpoint.files ?? checkpoint.lines;
  return Object.keys(sizes)
    .filter((path) => SESSION_FILE.test(path) && (sizes[path].content || existsSync(join(folder, path))))
    .map((path) => {
      const { content, lines = sizes[path] } = sizes[path];
      return append(join(scratch, path), content ?? linesOf(join(folder, path)).slice(0, lines));
    });
}

async function sessionAt(paths, at, id?) {
  const { sessions } = paths.length > 0 ? await replay(paths, { at }) : { sessions: [] };
  const latestFirst = sessions.toSorted((a, b) => (b.last_event ?? 0) - (a.last_event ?? 0));
  return latestFirst.find((session) => id === undefined || session.id === id);
}

test('the recordings are found', () => {
  expect(recordings.length).toBeGreaterThan(5);
});

describe.each(recordings)('the hooks of %s', (name) => {
  const folder = join(RECORDINGS, name);
  const home = join(folder, name.startsWith('codex') ? 'codex-home' : 'claude-home');
  const truth = JSON.parse(readFileSync(join(folder, 'truth.json'), 'utf8'));
  const checkpoints = truth.checkpoints
    // Only a probe of the process can tell that it was killed, and a replay has none.
    .filter(({ situation }) => situation !== 'killed')
    .map((checkpoint) => ({ ...checkpoint, why: checkpoint.why ?? checkpoint.situation }))
    // No hook and no row marks the answer to a Codex approval.
    .map((each) => (each.why === 'the approved command is running' ? { ...each, state: 'needs_input' } : each));

  test('change no total that the files give, whichever is read first', async () => {
    // A park's allowance runs from whichever channel told of it first, and they are milliseconds apart.
    const expected = Object.fromEntries(
      Object.entries(counters(await replay(home))).map(([series, value]) => [
        series,
        series.startsWith('parked_deadline') ? expect.closeTo(value, 0) : value,
      ]),
    );
    const hooks = hookLog(folder);
    for (const paths of [
      [home, ...hooks],
      [...hooks, home],
      [...hooks, ...hookLog(folder), home],
    ]) {
      const both = await replay(paths);
      expect(both.stats).toMatchObject({ badLines: 0, unknownRecords: 0 });
      expect(counters(both), paths.join(' ')).toEqual(expected);
    }
  });

  test.each(checkpoints)('with the files, give $state at checkpoint %#: $why', async (checkpoint) => {
    const hooks = hookLog(folder, Date.parse(checkpoint.at));
    const files = filesAt(folder, checkpoint);
    const at = Date.parse(checkpoint.at) + (checkpoint.state === 'stalled' ? HOUR : 0);
    for (const paths of [hooks.concat(files), files.concat(hooks)]) {
      const session = await sessionAt(paths, at, checkpoint.session_id);
      expect(session?.status ?? 'idle', paths.join(' ')).toBe(checkpoint.state);
    }
  });

  test.each(checkpoints)('alone, miss no wait and invent no stall at checkpoint %#: $why', async (checkpoint) => {
    const { state, why, session_id: id } = checkpoint;
    const at = Date.parse(checkpoint.at);
    const hooks = hookLog(folder, at);
    const status = (await sessionAt(hooks, at, id))?.status ?? 'idle';
    // Hooks say nothing of Esc, a hang, `/compact`, the answer to a prompt, or a question that does not block.
    const isUnseen =
      /interrupted|tool_running|compacting/.test(why) || state === 'stalled' || name.endsWith('question-async');
    if (!isUnseen) expect(status).toBe(state);
    if (state !== 'stalled') expect(status).not.toBe('stalled');
    expect((await sessionAt(hooks, at + 5 * HOUR, id))?.stall_reason).not.toBe('hung');
  });
});
