import { join } from 'node:path';
import type { Agent, Environment } from '../kit/agent.ts';
import { frames } from './frames.ts';
import { journal } from './journal.ts';
import { registry } from './registry.ts';
import { serverLog } from './server-log.ts';
import { stream } from './stream.ts';

/** The default stays in the list: other sessions on the host may run without the variables. */
function homes(userHome: string, env: Environment): string[] {
  const configured = env.STELLA_DATA_DIR || env.STELLA_HOME;
  return [...new Set([...(configured ? [configured] : []), join(userHome, '.stella')])];
}

export const stella: Agent = {
  name: 'stella',
  channels: [registry, journal, frames, serverLog, stream],
  discovery: {
    homes,
    folders: ['sessions'],
    files: /^sessions\/(?:ses-[^/]+\.json|[^/]+\/(?:journal\.jsonl|stdout\.log))$/,
  },
};
