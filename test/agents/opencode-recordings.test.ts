// What the conformance suite leaves out: OpenCode's retries and turns, and its two channels together.
import { readdirSync, readFileSync } from 'node:fs';
import { join } from 'node:path';
import { describe, expect, test } from 'vitest';
import { append, scratchFolder } from '../support/files.ts';
import { RECORDINGS, scenariosOf } from '../support/recordings.ts';
import { replay } from '../support/replay.ts';

const ROOT = join(RECORDINGS, 'opencode');
const FILES = { events: /^events\.sse$/, run: /^run-/ };
const MIXES = [['events'], ['run'], ['events', 'run'], ['run', 'events']];
const HOUR = 3_600_000;

const sum = (items, amount) => items.reduce((total, item) => total + amount(item), 0);
// Nothing reads the Agent Client Protocol, and the conformance suite has the databases.
const scenarios = scenariosOf('opencode').filter((name) => name !== 'acp' && !name.startsWith('db-'));

describe.each(scenarios)('OpenCode: %s', (name) => {
  const folder = join(ROOT, name);
  const truth = JSON.parse(readFileSync(join(folder, 'truth.json'), 'utf8'));
  const all = readdirSync(folder).sort();
  const filesOf = (channel) => all.filter((file) => FILES[channel].test(file));
  const mixes = MIXES.filter((used) => used.every((channel) => filesOf(channel).length > 0));
  const cases = mixes.filter((used) => used.length > 1).map((used) => [used.join(', '), used]);

  function expectTotals(got, used) {
    const seen = truth.requests.filter(({ seq }) =>
      used.some((channel) => truth.usage_visibility[channel].visible.includes(seq)),
    );
    for (const role of ['main', 'subagent', 'auxiliary']) {
      const calls = seen.filter((call) => call.role === role);
      expect(['input', 'cache_read', 'output'].map((type) => got.sum('model_tokens_total', { role, type }))).toEqual([
        sum(calls, ({ usage }) => usage.input - usage.cached_input),
        sum(calls, ({ usage }) => usage.cached_input),
        sum(calls, ({ usage }) => usage.output),
      ]);
      expect(got.sum('model_calls_total', { role })).toBe(calls.length);
    }
    const hasEvents = used.includes('events');
    const { main, subagent } = truth.tool_calls;
    const failing = truth.requests.flatMap((call) => call.tool_calls ?? []).filter((tool) => /^e/.test(tool.expect));
    expect(got.sum('agent_tool_calls_total')).toBe(main.count + (hasEvents ? subagent.count : 0));
    expect(got.sum('agent_tool_failures_total')).toBe(failing.length);
    expect(got.sum('agent_compactions_total')).toBe(truth.compactions);
    const mainCalls = seen.filter((call) => call.role === 'main');
    const lastPrompts = new Map(mainCalls.map((call) => [call.session_id, call.usage.input]));
    expect(got.sum('agent_session_context_tokens')).toBe(sum([...lastPrompts.values()], Number));
    expectRetriesAndTurns(got, used);
  }

  function expectRetriesAndTurns(got, used) {
    const retries = truth.requests.filter(({ outcome }) => /^http_(429|5)/.test(outcome));
    expect(got.sum('model_retries_total')).toBe(used.includes('events') ? retries.length : 0);
    const isOpen = truth.end.state === 'needs_input' || name === 'killed';
    expect(got.sum('agent_turns_total')).toBe(isOpen ? 0 : ({ fork: 2, resume: 2 }[name] ?? 1));
  }

  test.each(mixes.filter((used) => used.length === 1))('%s alone gives the retries and turns', async (channel) => {
    expectRetriesAndTurns(await replay(filesOf(channel).map((file) => join(folder, file))), [channel]);
  });

  test.each(cases)('%s: each call, tool and turn counts once', async (_, used) => {
    const got = await replay(used.flatMap(filesOf).map((file) => join(folder, file)));
    expect(got.stats).toMatchObject({ badLines: 0, unknownRecords: 0 });
    expectTotals(got, used);
  });

  test('the whole folder gives the same totals', async () => {
    expectTotals(await replay(folder), mixes.at(-1));
  });

  test.each(cases)('%s: the status at each checkpoint', async (_, used) => {
    for (const { at, state, lines } of truth.checkpoints) {
      const scratch = scratchFolder();
      const paths = used.flatMap(filesOf).flatMap((file) => {
        const kept = readFileSync(join(folder, file), 'utf8')
          .split('\n')
          .slice(0, lines[file] ?? 0);
        return kept.length > 0 ? [append(join(scratch, file), kept)] : [];
      });
      // A saved stream shows a kill only as silence.
      const later = state === 'working' ? [0] : name === 'killed' ? [HOUR] : [0, HOUR];
      for (const wait of later) {
        const { sessions } = await replay(paths, { at: Date.parse(at) + wait });
        expect(sessions.map((session) => session.status)).toEqual(name === 'fork' ? [state, state] : [state]);
      }
    }
  });
});
