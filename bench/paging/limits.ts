// The mistakes that the benchmark expects, and why. They count in every figure. Any other mistake fails the run.
import { type Mistake, mistakesOf, type Result } from './score.ts';

export interface Limit {
  what: string;
  /** Why the rules get it wrong, and what helps. */
  why: string;
  mistake: Mistake;
  /** Kinds of case, or the names of single cases. */
  cases: string[];
}

export const LIMITS: readonly Limit[] = [
  {
    what: 'A model or subagent that is silent for over 10 minutes, with no socket to read',
    why: 'These cases are files alone, as a collector in a container sees them. Run it on the host, or send `heartbeat` events',
    mistake: 'false AgentStalled',
    cases: ['Real silence: slow-response', 'Real silence: subagent-silent'],
  },
  {
    what: 'A silent, idle tool that takes over 15 minutes',
    why: 'It looks frozen. Have the agent declare a timeout, or raise `tool_timeout`',
    mistake: 'false AgentStalled',
    cases: ['Silent, idle tool of 17 min to 1 h, no timeout declared', 'claude-code-permission-prompt-1'],
  },
  {
    what: "Gemini CLI's approval of a shell command, with no process to look at",
    why: 'Its files show a command that waits just as one that runs. Run the collector on the host, or install the hooks',
    mistake: 'false AgentStalled',
    cases: ['gemini/approval-waiting'],
  },
  {
    what: "A pi extension's approval of a shell command, with no process to look at",
    why: 'pi asks for none by itself, so an open command is taken as running. Run the collector on the host',
    mistake: 'false AgentStalled',
    cases: ['pi/approval-waiting'],
  },
  {
    what: 'A permission prompt that leaves no trace',
    why: 'Current Claude Code writes nothing while it asks, as in a hang. Its session registry or hooks show the prompt',
    mistake: 'false AgentStalled',
    cases: ['Permission prompt of up to 3 h, with no registry and nothing written'],
  },
  {
    what: 'A check that fails ten times in a row, and is meant to',
    why: 'Polling with one failing command is `looping`. Raise `loop_threshold`',
    mistake: 'false AgentStalled',
    cases: ['Check that fails 12 to 30 times, a minute apart, then passes'],
  },
  {
    what: 'A session that was left with a timer set',
    why: 'From files alone, it looks like a wake-up that never came. `dismiss` it',
    mistake: 'false AgentStalled',
    cases: ['Real silence: timer-left-behind'],
  },
  {
    what: 'A slow tool that is taken for a prompt',
    why: 'Where files show no prompts, a prompt is the likelier. Hooks show whether one was raised',
    mistake: 'false AgentNeedsInput',
    cases: ['Silent, idle tool of 22 min to 1 h, where a prompt would not show'],
  },
  {
    what: 'A healthy tool that takes over 75 minutes',
    why: 'It looks like one that will never end. Raise `alerts.no_progress.after`',
    mistake: 'false AgentNoProgress',
    cases: [
      'Silent tool within its declared timeout, up to 4 h',
      'CPU-bound tool of 62 min to 3 h, no timeout declared',
      'Printing tool of 62 min to 3 h, no timeout declared',
    ],
  },
  {
    what: 'A frozen tool that is taken for a prompt',
    why: 'Where files show no prompts, a prompt is the likelier. Hooks show whether one was raised',
    mistake: 'only AgentNeedsInput',
    cases: [
      'Frozen tool, where a prompt would not show',
      'Codex command that is approved at once, and freezes',
      'Real silence: cut-in-tool-no-text',
      ...[1, 2, 3, 4, 6].map((n) => `claude-code-cut-in-tool-${n}`),
      'claude-code-ended-mid-turn-2',
      'claude-code-ended-mid-turn-4',
    ],
  },
  {
    what: 'A tool that spins or prints for ever',
    why: 'It looks like a long build, so it stays `working`',
    mistake: 'only AgentNoProgress',
    cases: ['Tool that spins for ever', 'Tool that prints for ever'],
  },
  {
    what: 'A hang straight after text, where turns have no marked end',
    why: 'It looks like a finished turn. Current Claude Code and Codex mark the end',
    mistake: 'no alert',
    cases: ['Hang after text, where turns have no marked end'],
  },
  {
    what: 'A frozen tool in an older Gemini CLI, after a response with text',
    why: 'The call is written only once it is over, so it looks like a finished turn, and its command like one that the person typed',
    mistake: 'no alert',
    cases: ['Real silence: cut-in-tool-with-text'],
  },
  {
    what: 'A loop of calls that succeed, or that differ',
    why: 'It looks like work. Only one call that keeps failing is `looping`',
    mistake: 'no alert',
    cases: ['Two calls that fail in turn for ever', 'One call that succeeds for ever'],
  },
  {
    what: 'A background shell that hangs after its turn',
    why: 'It looks like a dev server',
    mistake: 'no alert',
    cases: ['Background shell that hangs after the turn has ended'],
  },
  {
    what: 'A tool that freezes within its declared timeout',
    why: 'The timeout has to run out first',
    mistake: 'slow page',
    cases: ['Frozen tool that declared a timeout of up to 1 h'],
  },
  {
    what: 'A hang behind heartbeats, retries or a monitor that prints',
    why: 'They count as life until `max_silence`',
    mistake: 'slow page',
    cases: ['Endless heartbeats', 'Endless retries', 'Hang behind a monitor that prints'],
  },
];

const covers = ({ cases }: Limit, { kind, name }: Result): boolean => cases.includes(kind) || cases.includes(name);

/** The cases that go wrong in the way that `limit` explains. */
export function casesOf(limit: Limit, results: readonly Result[]): Result[] {
  return results.filter((result) => covers(limit, result) && mistakesOf(result).includes(limit.mistake));
}

/** A line for each mistake that no limit explains. */
export function unexplained(results: readonly Result[]): string[] {
  return results.flatMap((result) =>
    mistakesOf(result)
      .filter((mistake) => !LIMITS.some((limit) => limit.mistake === mistake && covers(limit, result)))
      .map((mistake) => `${result.name}: ${mistake}`),
  );
}
