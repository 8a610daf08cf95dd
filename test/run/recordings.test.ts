import { cpSync, existsSync, readdirSync, readFileSync } from 'node:fs';
import { join } from 'node:path';
import { describe, expect, test } from 'vitest';
import { startCollector } from '../support/collector.ts';
import { scratchFolder } from '../support/files.ts';
import { RECORDINGS, scenariosOf } from '../support/recordings.ts';

const COUNTERS = ['model_calls_total', 'model_tokens_total', 'agent_tool_calls_total', 'agent_turns_total'];
const HOMES = { 'claude-code': ['claude-home', '.claude'], codex: ['codex-home', '.codex'] };

const outputsIn = (folder: string) => readdirSync(folder).filter((name) => /^(stream|exec)-\d\.jsonl$/.test(name));
const recordings = Object.keys(HOMES).flatMap((agent) =>
  scenariosOf(agent)
    .map((name) => ({ agent, name, folder: join(RECORDINGS, agent, name) }))
    .filter(({ folder }) => existsSync(join(folder, HOMES[agent][0])) && outputsIn(folder).length > 0),
);

async function totalsAfter({ agent, folder }, steps: ('files' | 'run')[]) {
  // Later than any recording, so that none of its times is from the future.
  const now = Date.UTC(2100, 0);
  const collector = await startCollector({ home: scratchFolder(), clock: () => now });
  for (const step of steps) {
    if (step === 'files') {
      cpSync(join(folder, HOMES[agent][0]), join(collector.home, HOMES[agent][1]), {
        recursive: true,
        preserveTimestamps: true,
      });
      continue;
    }
    for (const stream of outputsIn(folder)) {
      // Any other ending would close, and so count, a turn that the files leave open.
      const run = JSON.stringify({ started_at: 0, exit: { at: now, ending: 'killed' } });
      const query = new URLSearchParams({ stream, offset: '0', run });
      await collector.post([readFileSync(join(folder, stream), 'utf8')], String(query));
    }
  }
  await collector.catchUp();
  const metrics = await collector.metrics();
  const { sessions, forgotten } = collector.collector.ledger.state;
  return {
    sessions: [...sessions.keys(), ...forgotten.keys()].sort(),
    ...Object.fromEntries(COUNTERS.map((name) => [name, metrics.sum(name)])),
  };
}

describe('a session seen in a run and in files counts once', () => {
  test.each(recordings)('$agent $name', async (recording) => {
    const alone = await totalsAfter(recording, ['files']);
    expect(await totalsAfter(recording, ['files', 'run'])).toEqual(alone);
    // Output that is read first can overstate tokens and tools, which is why the files go first.
    const { model_tokens_total, agent_tool_calls_total, ...exact } = alone;
    expect(await totalsAfter(recording, ['run', 'files'])).toMatchObject(exact);
  });
});
