import { join } from 'node:path';
import type { Agent } from '../agent.ts';
import { exec } from './exec.ts';
import { rollout } from './rollout.ts';

export const codex: Agent = {
  name: 'codex',
  channels: [rollout, exec],
  discovery: {
    homes: (userHome, env) => [join(userHome, '.codex'), ...(env.CODEX_HOME ? [env.CODEX_HOME] : [])],
    folders: ['sessions', 'archived_sessions'],
    files: /^(?:sessions|archived_sessions)\/.+\.jsonl(?:\.zst)?$/,
  },
};
