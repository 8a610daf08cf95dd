import { dirname, join } from 'node:path';
import { type Agent, profilesOf } from '../kit/agent.ts';
import { sessionIdOf } from '../kit/hooks.ts';
import { exec } from './exec.ts';
import { HOOK_EVENTS, hooks } from './hooks.ts';
import { otlp } from './otlp.ts';
import { matcher } from './process.ts';
import { rollout } from './rollout.ts';

const homeOf = (transcript: string): string | undefined => /^(.*)\/(?:archived_)?sessions\//.exec(transcript)?.[1];

export const codex: Agent = {
  name: 'codex',
  channels: [rollout, exec, hooks, otlp],
  hooks: {
    sessionOf: sessionIdOf,
    file: (userHome, env) => join(env.CODEX_HOME || join(userHome, '.codex'), 'hooks.json'),
    events: HOOK_EVENTS,
    timeout: 3,
    nextStep: 'Start codex in a terminal and trust the hooks when it asks: until then it skips them.',
  },
  process: matcher,
  isTranscript: (path, session) => path.includes(`${session}.jsonl`),
  titles: {
    fileOf: (transcript) => `${homeOf(transcript) ?? dirname(transcript)}/session_index.jsonl`,
    marker: '"thread_name"',
    inRecord: ({ id, thread_name }) => (typeof id === 'string' ? { session: id, text: thread_name } : undefined),
  },
  resume({ id, transcript = '' }) {
    const home = homeOf(transcript);
    const account = home === undefined || home.endsWith('/.codex') ? [] : ['env', `CODEX_HOME=${home}`];
    return { command: [...account, 'codex', 'resume', id] };
  },
  discovery: {
    homes: (userHome, env) => [join(userHome, '.codex'), ...(env.CODEX_HOME ? [env.CODEX_HOME] : [])],
    otherHomes: [...profilesOf('codex'), 'Library/Developer/Xcode/CodingAssistant/codex'],
    otherFiles: /\/rollout-[^/]+$/,
    folders: ['sessions', 'archived_sessions'],
    files: /^(?:sessions|archived_sessions)\/.+\.jsonl(?:\.zst)?$/,
  },
  // Codex keeps back 5% of these models' 272,000 tokens.
  models: { windows: { 'gpt-5.5': 258_400, 'gpt-6.3-astra': 258_400 } },
  docs: {
    title: 'Codex',
    checkedAgainst: 'Recordings of both rollout layouts; 0.177.4 live',
    channels: [
      'Rollouts, archived and compressed too | None | Calls, tokens, context, tools, turns, compactions, sleeps, quota, the process | Approvals, which [the process shows](status.md#approvals) or are [inferred](#codexs-rollouts). In versions that mark no turns, errors',
      "`exec --json` | `run` | Turns, commands, token totals | Calls, the model, context, sleeps. A fork's total includes its parent's",
      'Hooks | `setup codex` | Approvals | Calls, tokens, tools; the moment an approval is given',
      "OTLP logs | `[otel]` in its config | Calls, titles included; an approval's answer | Status, project, window. Not tried live",
    ],
  },
};
