import { cpSync, rmSync } from 'node:fs';
import { join } from 'node:path';
import { beforeAll, describe, expect, test } from 'vitest';
import { DEFAULT_SEED, generatedTimelines } from '../bench/paging/generated.ts';
import { casesOf, LIMITS, unexplained } from '../bench/paging/limits.ts';
import { recordings } from '../bench/paging/recorded.ts';
import { againstTimers, bySet, headline, knownLimits } from '../bench/paging/report.ts';
import { everyCaseOf, runBenchmark } from '../bench/paging/run.ts';
import { scoreTimeline } from '../bench/paging/score.ts';
import { MINUTE } from '../bench/paging/timeline.ts';
import { scratchFolder } from './support/files.ts';
import { expectGeneratedParts } from './support/generated.ts';
import { RECORDINGS } from './support/recordings.ts';

let run: Awaited<ReturnType<typeof runBenchmark>>;
beforeAll(async () => {
  run = await runBenchmark(DEFAULT_SEED);
});

const generated = generatedTimelines(DEFAULT_SEED);
const ofKind = (kind) => run.generated.filter((result) => result.kind === kind);

test('the alerts make no mistake that a known limit does not explain', () => {
  expect(unexplained(everyCaseOf(run))).toEqual([]);
  expect(run.skipped).toEqual(
    ['acp', 'db-approval-waiting', 'db-finished', 'db-killed'].map((name) => `opencode/${name}`),
  );
});

test('every known limit names only cases that do go wrong', () => {
  const all = everyCaseOf(run);
  const stale = LIMITS.flatMap((limit) =>
    limit.cases.filter((name) => casesOf({ ...limit, cases: [name] }, all).length === 0),
  );
  expect(stale).toEqual([]);
});

test('the manual and the README give the figures of this run', () => {
  const lines = (part) => part(run).replace(/ +\|/g, ' |').replace(/-{4,}/g, '---').split('\n');
  expectGeneratedParts('README.md', { headline: lines(headline) });
  expectGeneratedParts('docs/paging.md', {
    headline: lines(headline),
    sets: lines(bySet),
    limits: lines(knownLimits),
    timers: lines(againstTimers),
  });
});

test.each([
  ['Silent server', 'AgentStalled', 11],
  ['Frozen tool', 'AgentStalled', 16],
  ['Notice that is never delivered', 'AgentStalled', 2],
  ['Frozen tool, where a prompt would not show', 'AgentNeedsInput', 20],
  ['Permission prompt of up to 3 h, seen only as an open tool', 'AgentNeedsInput', 20],
  ['Tool that spins for ever', 'AgentNoProgress', 75],
  ['Tool that prints for ever', 'AgentNoProgress', 75],
])('%s: %s tells a person after %i minutes', (kind, alert, minutes) => {
  const delays = ofKind(kind).flatMap(({ told }) => told.get(alert) ?? []);
  expect(new Set(delays.map((delay) => Math.floor(delay / MINUTE)))).toEqual(new Set([minutes]));
});

describe('the benchmark', () => {
  test.each([
    ['a page in a healthy case', 'Silent server', { stuckAt: undefined }, 'false AgentStalled'],
    ['a stall with no page', 'Finished and exited', { stuckAt: 0 }, 'no alert'],
    ['a stall that only another alert tells of', 'Question, up to 3 h', { stuckAt: 0 }, 'only AgentNeedsInput'],
    ['a late page', 'Silent server', { stuckAt: 0 }, 'slow page'],
    ['a wait that nobody is told of', 'Finished and exited', { blocked: [0, Infinity] }, 'no alert'],
    [
      "a known limit's case that goes wrong in another way",
      'Tool that spins for ever',
      { stuckAt: undefined },
      'false AgentNoProgress',
    ],
  ])('fails on %s', (_what, kind, truth, mistake) => {
    const timeline = generated.find((each) => each.kind === kind);
    const result = scoreTimeline({ ...timeline, truth: { ...timeline.truth, ...truth } });
    expect(unexplained([result])).toEqual([`${timeline.name}: ${mistake}`]);
  });

  test("counts a silence timer's false pages and misses", () => {
    const falseAlarms = ofKind('Model call silent for 405 s').map((result) => [...result.falseAlarms]);
    expect(falseAlarms).toEqual(Array(15).fill(['3 min timer']));
    expect(ofKind('Endless heartbeats').map(({ told }) => told.has('3 min timer'))).toEqual(Array(5).fill(false));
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
