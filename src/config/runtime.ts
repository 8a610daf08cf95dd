import { isAbsolute, join } from 'node:path';
import type { Logger } from 'pino';
import type { Environment } from '../agents/kit/agent.ts';
import type { Config } from './schema.ts';

/** What a running program takes from outside. It is passed in, so that tests can give their own home and clock. */
export interface Runtime {
  config: Config;
  home: string;
  env: Environment;
  log: Logger;
  /** Epoch milliseconds. */
  clock(): number;
  /** The sessions are the demo's, and every output says so. */
  isSimulated?: boolean;
}

export function stateDirOf({ config, env, home }: Pick<Runtime, 'config' | 'env' | 'home'>): string {
  const base = env.XDG_STATE_HOME && isAbsolute(env.XDG_STATE_HOME) ? env.XDG_STATE_HOME : join(home, '.local/state');
  return config.state_dir ?? join(base, 'agent-state-metrics');
}
