// Starts and stops a collector with its HTTP server.
import { once } from 'node:events';
import { createServer, type Server } from 'node:http';
import { type AddressInfo, isIPv6 } from 'node:net';
import { isAbsolute, join } from 'node:path';
import { getRequestListener } from '@hono/node-server';
import { Collector } from '../collector/collector.ts';
import type { Surroundings } from '../collector/sources.ts';
import { readToken } from '../config/token.ts';
import { reasonOf, UserError } from '../config/user-error.ts';
import type { ListenAddress } from '../config/values.ts';
import { lockFolder } from '../store/lock.ts';
import { createApp } from './app.ts';

export interface Running {
  url: string;
  stateDir: string;
  collector: Collector;
  /** Resolves once what was on disk has been read. */
  ready: Promise<void>;
  stop(): Promise<void>;
}

/** How long requests under way may take to finish when the collector stops. */
const DRAIN_MS = 2000;

export function stateDirOf({ config, env, home }: Pick<Surroundings, 'config' | 'env' | 'home'>): string {
  const base = env.XDG_STATE_HOME && isAbsolute(env.XDG_STATE_HOME) ? env.XDG_STATE_HOME : join(home, '.local/state');
  return config.state_dir ?? join(base, 'agent-state-metrics');
}

function hostAndPort({ host, port }: ListenAddress): string {
  return `${isIPv6(host) ? `[${host}]` : host}:${port}`;
}

/** Where this host reaches a collector that listens at `address`. */
export function urlOf({ host, port }: ListenAddress): string {
  return `http://${hostAndPort({ host: host === '0.0.0.0' || host === '::' ? '127.0.0.1' : host, port })}`;
}

async function listen(server: Server, address: ListenAddress): Promise<string> {
  try {
    await once(server.listen(address.port, address.host), 'listening');
  } catch (error) {
    const isTaken = (error as NodeJS.ErrnoException).code === 'EADDRINUSE';
    const cause = isTaken
      ? 'the port is already in use. Stop what is using it, or choose'
      : `${reasonOf(error)}. Choose`;
    throw new UserError(`Cannot listen on ${hostAndPort(address)}: ${cause} another address with --listen HOST:PORT.`);
  }
  return urlOf({ ...address, port: (server.address() as AddressInfo).port });
}

async function close(server: Server): Promise<void> {
  const deadline = setTimeout(() => server.closeAllConnections(), DRAIN_MS);
  await new Promise((resolve) => server.close(resolve));
  clearTimeout(deadline);
}

export async function serve(around: Surroundings): Promise<Running> {
  const { config } = around;
  const token = config.token_file === undefined ? undefined : readToken(config.token_file);
  const stateDir = stateDirOf(around);
  const unlock = await lockFolder(stateDir);
  const server = createServer({ headersTimeout: 10_000, requestTimeout: 30_000, connectionsCheckingInterval: 5000 });
  try {
    // The port comes first, so that a start that fails leaves the state as it was.
    const url = await listen(server, config.listen);
    const collector = new Collector(stateDir, around);
    server.on('request', getRequestListener(createApp(collector, token).fetch, { overrideGlobalObjects: false }));
    let stopped: Promise<void> | undefined;
    const shutDown = async (): Promise<void> => {
      await close(server);
      await collector.stop();
      await unlock();
    };
    return { url, stateDir, collector, ready: collector.start(), stop: () => (stopped ??= shutDown()) };
  } catch (error) {
    await close(server);
    await unlock();
    throw error;
  }
}
