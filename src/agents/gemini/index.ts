import { join } from 'node:path';
import { type Agent, profilesOf } from '../kit/agent.ts';
import { sessionIdOf } from '../kit/hooks.ts';
import { asObject } from '../kit/json.ts';
import { chat } from './chat.ts';
import { HOOK_EVENTS, hooks } from './hooks.ts';
import { otlp } from './otlp.ts';
import { matcher } from './process.ts';
import { stream } from './stream.ts';

export const gemini: Agent = {
  name: 'gemini',
  channels: [chat, stream, hooks, otlp],
  hooks: {
    sessionOf: sessionIdOf,
    file: (userHome, env) => join(env.GEMINI_CLI_HOME || userHome, '.gemini', 'settings.json'),
    events: HOOK_EVENTS,
    timeout: 3000,
    offSwitch: { key: 'hooksConfig.enabled', value: false },
    allowsComments: true,
    nextStep: 'Restart any running gemini to load the hooks.',
  },
  process: matcher,
  isTranscript: (path) => /\/chats\/session-[^/]+$/.test(path),
  titles: {
    document: /\.json$/,
    marker: '"summary"',
    inRecord: (record) => ({ text: (asObject(record.$set) ?? record).summary }),
  },
  resume: ({ id }) => ({ command: ['gemini', '--resume', id] }),
  discovery: {
    // The variable replaces the user's home, not the `.gemini` folder.
    homes: (userHome, env) =>
      [userHome, ...(env.GEMINI_CLI_HOME ? [env.GEMINI_CLI_HOME] : [])].flatMap((home) => [
        join(home, '.gemini'),
        // The macOS sandbox lets it write only here.
        join(home, '.cache', '.gemini'),
      ]),
    mountedHomes: 2,
    otherHomes: profilesOf('gemini').flatMap((profile) => [profile, `${profile}/.gemini`]),
    folders: ['tmp'],
    files: /^tmp\/[^/]+\/chats\/(?:(?:[^/]+\/)?[^/]+\.jsonl|(?:session-|[0-9a-f-]{36}\/)[^/]+\.json)$/,
  },
  models: {
    windows: {
      'gemini-3.1-pro-preview': 1_048_576,
      'gemini-3.1-pro-preview-customtools': 1_048_576,
      'gemini-3.5-flash-lite': 1_048_576,
    },
  },
  docs: {
    title: 'Gemini CLI',
    checkedAgainst: 'Recordings of 0.72.0, and live',
    channels: [
      'Chat files (`.jsonl`, and the older `.json`) | None | Calls, tokens, context, tools, turns, subagents, compactions, the [paired](status.md#pairing) process | Approvals, which [the process shows](status.md#approvals). Retries, router and compressor calls. A headless run that fails or is cancelled in a model call reads as died',
      'stream-json | `run` | The turn, tools, failure, token totals | The number of calls, roles, context. Prompt that a built-in tool adds counts as output, unless another channel reports it',
      "Hooks | `setup gemini` | Approvals, turns | An approval's answer, failures, tool counts, loops",
      "OTLP logs | `telemetry` in its settings | Every call by role, context, compactions | A headless run's status, tools, stalls",
    ],
  },
};
