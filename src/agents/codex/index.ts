import { join } from 'node:path';
import type { Agent } from '../kit/agent.ts';
import { exec } from './exec.ts';
import { HOOK_EVENTS, hooks, sessionOf } from './hooks.ts';
import { otlp } from './otlp.ts';
import { rollout } from './rollout.ts';

export const codex: Agent = {
  name: 'codex',
  channels: [rollout, exec, hooks, otlp],
  hooks: {
    sessionOf,
    setup: {
      file: (userHome, env) => join(env.CODEX_HOME || join(userHome, '.codex'), 'hooks.json'),
      events: HOOK_EVENTS,
      timeout: 3,
      nextStep: 'Start codex in a terminal and trust the hooks when it asks: until then it skips them.',
    },
  },
  discovery: {
    homes: (userHome, env) => [join(userHome, '.codex'), ...(env.CODEX_HOME ? [env.CODEX_HOME] : [])],
    folders: ['sessions', 'archived_sessions'],
    files: /^(?:sessions|archived_sessions)\/.+\.jsonl(?:\.zst)?$/,
  },
};
