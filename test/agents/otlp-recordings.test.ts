// Every recording that has OTLP logs, beside its files, against the log of the mock model.
import { cpSync, existsSync, readdirSync, readFileSync } from 'node:fs';
import { join } from 'node:path';
import { gunzipSync } from 'node:zlib';
import { describe, expect, test } from 'vitest';
import { startCollector, testClock } from '../support/collector.ts';
import { append, scratchFolder } from '../support/files.ts';
import { RECORDINGS, scenariosOf } from '../support/recordings.ts';
import { replay } from '../support/replay.ts';
import { counters, tokensIn } from './codex-support.ts';

const ROLES = ['main', 'subagent', 'auxiliary'];
/** A response that the transcript holds and the mock never completed. */
const CUT_SHORT = [1, 2, 19_000, 2056, 1];

const usageOf = (metrics) =>
  ROLES.map((role) => [metrics.sum('model_calls_total', { role }), ...tokensIn(metrics, { role })]);
const added = (rows) => [0, 1, 2, 3, 4].map((column) => rows.reduce((sum, row) => sum + row[column], 0));
const standing = (sessions) =>
  Object.fromEntries(sessions.map((s) => [s.id, [s.status, s.stall_reason, s.context_tokens, s.model, s.project]]));
const linesOf = (text) => text.toString().split('\n').filter(Boolean);

const AGENTS = {
  'claude-code': {
    home: 'claude-home',
    logs: 'otlp-logs.jsonl.gz',
    expected(folder, name) {
      const { completed_calls } = JSON.parse(readFileSync(join(folder, 'truth.json'), 'utf8'));
      const keys = ['calls', 'input', 'cache_read', 'cache_creation', 'output'];
      const [main, ...others] = ROLES.map((role) => keys.map((key) => completed_calls[role][key]));
      return [name === 'interrupt' ? added([main, CUT_SHORT]) : main, ...others];
    },
  },
  codex: {
    home: 'codex-home',
    logs: 'otlp-logs.jsonl',
    expected(folder) {
      const { model_calls } = JSON.parse(readFileSync(join(folder, 'truth.json'), 'utf8'));
      return ROLES.map((role) => {
        const { input = 0, cached_input = 0, cache_write_input = 0, output = 0 } = model_calls[role].tokens;
        const uncached = input - cached_input - cache_write_input;
        return [model_calls[role].succeeded, uncached, cached_input, cache_write_input, output];
      });
    },
  },
};

const cases = Object.entries(AGENTS).flatMap(([agent, { logs }]) =>
  scenariosOf(agent)
    .filter((name) => existsSync(join(RECORDINGS, agent, name, logs)))
    .map((name) => [agent, name]),
);

test('the recordings are found', () => {
  expect(cases.length).toBeGreaterThan(5);
});

describe.each(cases)('the OTLP logs of %s %s', (agent, name) => {
  const folder = join(RECORDINGS, agent, name);
  const home = join(folder, AGENTS[agent].home);
  const bytes = readFileSync(join(folder, AGENTS[agent].logs));
  const lines = linesOf(agent === 'codex' ? bytes : gunzipSync(bytes));
  const saved = () => append(join(scratchFolder(), 'otlp.jsonl'), [...lines, ...lines.toReversed()]);

  test('complete the totals of the files in a replay, and leave their status and context alone', async () => {
    const files = await replay(home);
    const both = await replay([saved(), home]);
    expect(usageOf(both)).toEqual(AGENTS[agent].expected(folder, name));
    expect(counters(await replay([home, saved()]))).toEqual(counters(both));
    expect(standing(both.sessions)).toEqual(standing(files.sessions));
    expect(both.sum('model_calls_total', { project: 'unknown' })).toBe(0);
    expect(both.stats.badLines).toBe(0);
  });

  test('count each call once when they are posted before the files exist, and again after', async () => {
    const both = await replay([home, saved()]);
    const copy = scratchFolder();
    const clock = testClock(Math.max(...both.sessions.map((session) => session.last_event * 1000)) + 60_000);
    const running = await startCollector({ clock, config: { sources: [`${agent}=${copy}`] } });
    const send = async () => {
      for (const line of lines) {
        const record = JSON.parse(line);
        const body = JSON.stringify(record.payload ?? record);
        const headers = { 'content-type': 'application/json' };
        expect(await (await fetch(`${running.url}/v1/logs`, { method: 'POST', headers, body })).json()).toEqual({});
      }
    };
    await send();
    cpSync(home, copy, {
      recursive: true,
      preserveTimestamps: true,
      filter: (path) => !/\/sessions\/\d+\.json$/.test(path),
    });
    await running.catchUp();
    await send();
    clock.advance(10_000);
    const metrics = await running.metrics();
    expect(usageOf(metrics)).toEqual(usageOf(both));
    for (const { labels } of both.find('model_calls_total')) {
      for (const family of ['model_calls_total', 'model_cost_usd_total']) {
        expect(metrics.sum(family, { model: labels.model }), family).toBeCloseTo(
          both.sum(family, { model: labels.model }),
          6,
        );
      }
    }
    for (const session of await running.sessions()) {
      expect(session.context_tokens).toBe(both.sessions.find(({ id }) => id === session.id).context_tokens);
    }
  });

  test('never stall a session on their own', async () => {
    const alone = await replay(saved(), { at: Date.UTC(2100, 0) });
    expect(alone.sessions.filter((session) => session.status !== 'idle')).toEqual([]);
  });

  const outputs = readdirSync(folder).filter((file) => /^(?:stream|exec)-\d+\.jsonl$/.test(file));
  if (outputs.length === 0) return;

  test("count no call twice beside the agent's output stream", async () => {
    const all = await replay([saved(), ...outputs.map((file) => join(folder, file))]);
    const expected = AGENTS[agent].expected(folder, name).map(([calls]) => calls);
    // This stream leaves out the subagent's last call, and has no id that would tell which of the logs' that is.
    if (name === 'older-subagent') expected[1]--;
    expect(usageOf(all).map(([calls]) => calls)).toEqual(expected);
  });
});
