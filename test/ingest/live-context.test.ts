import { readFileSync } from 'node:fs';
import { join } from 'node:path';
import { expect, test } from 'vitest';
import { startCollector, testClock } from '../support/collector.ts';
import { append } from '../support/files.ts';
import { fixture } from '../support/recordings.ts';

test('the context gauge follows each response of a long turn at the next poll, and a subagent never moves it', async () => {
  const rows = readFileSync(fixture('claude-code/long-turn.jsonl'), 'utf8')
    .trim()
    .split('\n')
    .map((l) => JSON.parse(l));
  const responses = rows.filter((row) => row.type === 'assistant');
  const { sessionId, timestamp } = responses.at(-1);
  const collector = await startCollector({ clock: testClock(Date.parse(timestamp) + 60_000) });
  const transcript = append(join(collector.home, `.claude/projects/shop/${sessionId}.jsonl`), '');
  const subagent = append(join(collector.home, `.claude/projects/shop/${sessionId}/subagents/agent-a1.jsonl`), '');
  await collector.catchUp();
  // One ordinary poll, of which there are two a second.
  const contextAfter = async (file: string, row: object) => {
    append(file, [row]);
    await collector.collector.sources.poll();
    return (await collector.metrics()).value('agent_session_context_tokens', { session: sessionId });
  };

  const seen = new Set<number | undefined>();
  for (const row of rows) {
    const context = await contextAfter(transcript, row);
    if (row.type !== 'assistant') continue;
    const { usage, id } = row.message;
    expect(context).toBe(usage.input_tokens + usage.cache_read_input_tokens + usage.cache_creation_input_tokens);
    seen.add(context);
    const message = { ...row.message, id: `${id}-child`, content: [], usage: { input_tokens: 7, output_tokens: 1 } };
    const child = {
      ...row,
      uuid: `${row.uuid}-child`,
      requestId: undefined,
      isSidechain: true,
      agentId: 'a1',
      message,
    };
    expect(await contextAfter(subagent, child)).toBe(context);
  }
  const calls = new Set(responses.map((row) => row.message.id)).size;
  expect(seen.size).toBe(calls);
  expect((await collector.metrics()).sum('model_calls_total', { role: 'subagent' })).toBe(calls);
});
