// Gemini CLI's channels in every mix and order. The conformance suite reads each alone.
import { readdirSync, readFileSync } from 'node:fs';
import { join } from 'node:path';
import { describe, expect, test } from 'vitest';
import { append, scratchFolder } from '../support/files.ts';
import { RECORDINGS, scenariosOf } from '../support/recordings.ts';
import { replay } from '../support/replay.ts';

const ROOT = join(RECORDINGS, 'gemini');
const FILES = { chat: /chats\/.*\.jsonl$/, stream: /^stream-/, hooks: /^hooks/, 'otlp-logs': /^otlp-logs/ };
const HOUR = 3_600_000;

const orders = (items) => [
  [],
  ...items.flatMap((item) => orders(items.filter((other) => other !== item)).map((rest) => [item, ...rest])),
];
const sum = (items, amount) => items.reduce((total, item) => total + amount(item), 0);

describe.each(scenariosOf('gemini'))('Gemini CLI: %s', (name) => {
  const folder = join(ROOT, name);
  const truth = JSON.parse(readFileSync(join(folder, 'truth.json'), 'utf8'));
  const all = readdirSync(folder, { recursive: true }).sort();
  const filesOf = (channel) => all.filter((file) => FILES[channel].test(file));
  const channels = Object.keys(FILES).filter((channel) => filesOf(channel).length > 0);
  const seenBy = (used) =>
    truth.requests.filter(({ seq }) => used.some((channel) => truth.usage_visibility[channel].visible.includes(seq)));
  const mixes = orders(channels).filter((used) => used.length > 1);
  const named = (list) => list.map((used) => [used.join(', '), used]);
  const withoutTurns = channels.filter((channel) => channel === 'hooks' || channel === 'otlp-logs').map((one) => [one]);

  test.each(named(mixes))('%s: each call counts once', async (_, used) => {
    const got = await replay(used.flatMap(filesOf).map((file) => join(folder, file)));
    expect(got.stats).toMatchObject({ badLines: 0, unknownRecords: 0 });
    const perCall = used.filter((channel) => channel !== 'stream');
    // The stream's total has no roles.
    for (const role of used.includes('stream') ? [undefined] : ['main', 'subagent', 'auxiliary']) {
      const labels = role ? { role } : {};
      const hasRole = (call) => !role || call.role === role;
      const calls = seenBy(used).filter(hasRole);
      const tokens = ['input', 'cache_read', 'output'].map((type) =>
        got.sum('model_tokens_total', { ...labels, type }),
      );
      expect(tokens).toEqual([
        sum(calls, ({ usage }) => usage.input - usage.cached_input),
        sum(calls, ({ usage }) => usage.cached_input),
        sum(calls, ({ usage }) => usage.output),
      ]);
      expect(got.sum('model_calls_total', labels)).toBe(seenBy(perCall).filter(hasRole).length);
    }
    if (!used.includes('chat')) return;
    const { main, subagent } = truth.tool_calls;
    const failing = truth.requests.flatMap((call) => call.tool_calls ?? []).filter((tool) => /^e/.test(tool.expect));
    expect(got.sum('agent_tool_calls_total')).toBe(main.count + subagent.count);
    expect(got.sum('agent_tool_failures_total')).toBe(failing.length);
    expect(got.sum('agent_compactions_total')).toBe(truth.compactions ?? 0);
    expect(got.sum('agent_session_context_tokens')).toBe(truth.context.last_main_prompt_tokens);
    const alone = await replay(join(folder, 'gemini-home'));
    if (truth.end.state !== 'stalled') expect(got.sum('agent_turns_total')).toBe(alone.sum('agent_turns_total'));
  });

  /** The true status, or the nearest that these channels can show. */
  function shownBy(used, { state, lines }, index) {
    const seesDialog = used.includes('hooks') && !('acp.jsonl' in lines);
    if (state === 'needs_input') return seesDialog ? state : 'working';
    // Nothing marks the answer to an approval.
    if (seesDialog && state === 'working' && truth.checkpoints[index - 1]?.state === 'needs_input')
      return 'needs_input';
    return state;
  }

  test.each(named([...mixes, ...withoutTurns]))('%s: the status at each checkpoint', async (_, used) => {
    for (const [index, checkpoint] of truth.checkpoints.entries()) {
      const scratch = scratchFolder();
      const paths = used.flatMap(filesOf).flatMap((file) => {
        const lines = readFileSync(join(folder, file), 'utf8')
          .split('\n')
          .slice(0, checkpoint.lines[file] ?? 0);
        return lines.length > 0 ? [append(join(scratch, file), lines.filter(Boolean))] : [];
      });
      // Hooks cannot tell a failed run from a person leaving, and their end stands if it is read before the chat file.
      const seesTurns = used.includes('stream') || used.find((channel) => channel !== 'otlp-logs') === 'chat';
      const isOver = checkpoint.state === 'stalled' || checkpoint.state === 'idle';
      const { sessions } = await replay(paths, { at: Date.parse(checkpoint.at) + (isOver ? HOUR : 0) });
      const statuses = sessions.map((session) => session.status);
      if (checkpoint.state === 'stalled' && !seesTurns && used.includes('chat')) continue;
      if (checkpoint.state === 'stalled' && !seesTurns) expect(statuses).not.toContain('stalled');
      else expect(statuses.find((status) => status !== 'idle') ?? 'idle').toBe(shownBy(used, checkpoint, index));
    }
  });
});

test('logs that are sent twice show each retry once', async () => {
  const lines = readFileSync(join(ROOT, 'retries/otlp-logs.jsonl'), 'utf8');
  const got = await replay(append(join(scratchFolder(), 'logs.jsonl'), lines + lines));
  expect([got.sum('model_retries_total'), got.sum('model_calls_total')]).toEqual([2, 3]);
});
