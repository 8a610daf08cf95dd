import { join } from 'node:path';
import type { Agent } from '../kit/agent.ts';
import { chat } from './chat.ts';
import { HOOK_EVENTS, hooks, sessionOf } from './hooks.ts';
import { otlp } from './otlp.ts';
import { stream } from './stream.ts';

export const gemini: Agent = {
  name: 'gemini',
  channels: [chat, stream, hooks, otlp],
  hooks: {
    sessionOf,
    setup: {
      file: (userHome, env) => join(env.GEMINI_CLI_HOME || userHome, '.gemini', 'settings.json'),
      events: HOOK_EVENTS,
      timeout: 3000,
      nextStep: 'Restart any running gemini to load the hooks.',
    },
  },
  discovery: {
    // The variable replaces the user's home, not the `.gemini` folder.
    homes: (userHome, env) =>
      [userHome, ...(env.GEMINI_CLI_HOME ? [env.GEMINI_CLI_HOME] : [])].map((home) => join(home, '.gemini')),
    folders: ['tmp'],
    files: /^tmp\/[^/]+\/chats\/(?:[^/]+\/)?[^/]+\.jsonl$/,
  },
};
