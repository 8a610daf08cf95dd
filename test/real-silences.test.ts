// fixtures/real-silences/README.md says how these cases were made, and gives the rule for each kind.
import { expect, test } from 'vitest';
import { realSilences, statusOf } from '../bench/paging/real-silences.ts';

const cases = realSilences();
const named = (decidable) => cases.filter((each) => each.decidable === decidable).map((each) => [each.name, each]);

test.each(named(true))('%s has its labelled status', async (_name, silence) => {
  expect(silence.want).toContain(await statusOf(silence));
});

/** What the rules give where files cannot decide, right or wrong. A case's name goes before its kind. */
const LIKELIER = {
  'permission-prompt': 'needs_input',
  'slow-response': 'stalled:hung',
  'subagent-silent': 'stalled:hung',
  'ended-mid-turn': 'stalled:hung',
  'timer-left-behind': 'stalled:park_overdue',
  'cut-in-tool-with-text': 'idle',
  // Its permission mode never asks.
  'claude-code-permission-prompt-1': 'stalled:hung',
  // These end in a tool that may have asked.
  'claude-code-ended-mid-turn-2': 'needs_input',
  'claude-code-ended-mid-turn-4': 'needs_input',
};

test.each(named(false))('%s, which files cannot decide, has the likelier status', async (name, silence) => {
  expect(await statusOf(silence)).toBe(LIKELIER[name] ?? LIKELIER[silence.kind]);
});
