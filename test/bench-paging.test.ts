import { cpSync, rmSync } from 'node:fs';
import { join } from 'node:path';
import { describe, expect, test } from 'vitest';
import { DEFAULT_SEED, generatedTimelines } from '../bench/paging/generated.ts';
import { agentStalled, PAGERS } from '../bench/paging/pagers.ts';
import { recordings } from '../bench/paging/recorded.ts';
import { score } from '../bench/paging/score.ts';
import { MINUTE } from '../bench/paging/timeline.ts';
import { scratchFolder } from './support/files.ts';
import { RECORDINGS } from './support/recordings.ts';

const generated = generatedTimelines(DEFAULT_SEED);
const promised = (timelines) => timelines.filter(({ isKnownLimit }) => !isKnownLimit);
const ofKind = (kind) => generated.filter((timeline) => timeline.kind === kind);
const NO_MISTAKES = { falsePages: [], missed: [] };

describe('AgentStalled pages for every stall and nothing else', () => {
  test('in the generated timelines', () => {
    expect(promised(generated).length).toBeGreaterThanOrEqual(200);
    expect(score(agentStalled, promised(generated))).toMatchObject(NO_MISTAKES);
  });

  test('in the recordings', () => {
    const { timelines, skipped } = recordings(RECORDINGS);
    expect(score(agentStalled, promised(timelines))).toMatchObject(NO_MISTAKES);
    expect(skipped).toEqual(['opencode/acp']);
  });
});

describe('the benchmark', () => {
  test('lists as known limits only cases that do go wrong', () => {
    const limits = generated.filter(({ isKnownLimit }) => isKnownLimit);
    const { falsePages, missed } = score(agentStalled, limits);
    expect([...falsePages, ...missed].sort()).toEqual(limits.map(({ name }) => name).sort());
  });

  test("counts a silence timer's false pages and misses", () => {
    const [, threeMinutes, tenMinutes] = PAGERS;
    const slowCalls = ofKind('Model call silent for 405 s');
    expect(score(threeMinutes, slowCalls).falsePages).toHaveLength(15);
    expect(score(tenMinutes, slowCalls).falsePages).toEqual([]);
    expect(score(threeMinutes, ofKind('Endless heartbeats')).missed).toHaveLength(5);
  });

  test('counts the hang timeout and the hold in the time to detect', () => {
    const { delays } = score(agentStalled, ofKind('Silent server'));
    expect(new Set(delays.map((delay) => Math.floor(delay / MINUTE)))).toEqual(new Set([11]));
  });

  test.each([
    ['an agent', 'hermes', /ENOENT.*hermes/],
    ['a scenario', 'stella/long-tool', /Missing fixture: .* cases/],
    ['a truth.json', 'codex/simple/truth.json', /ENOENT.*truth\.json/],
    ["one of a scenario's logs", 'hermes/hang/frames.jsonl', /Missing fixture: .*frames\.jsonl/],
  ])('fails when %s is missing', (_what, path, error) => {
    const copy = scratchFolder();
    cpSync(RECORDINGS, copy, { recursive: true });
    rmSync(join(copy, path), { recursive: true });
    expect(() => recordings(copy)).toThrow(error);
  });

  test('builds the same timelines from the same seed', () => {
    expect(generatedTimelines(DEFAULT_SEED)).toEqual(generated);
  });
});
