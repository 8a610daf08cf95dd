// Starts, reloads and stops a collector with its HTTP server.
import type { RequestListener, Server } from 'node:http';
import type { AddressInfo } from 'node:net';
import { setTimeout as delay } from 'node:timers/promises';
import { isDeepStrictEqual } from 'node:util';
import { getRequestListener } from '@hono/node-server';
import { UserError } from '../base/errors.ts';
import { Collector, type CollectorRuntime } from '../collector/collector.ts';
import { stateDirOf } from '../config/runtime.ts';
import type { Config } from '../config/schema.ts';
import { lockFolder } from '../store/lock.ts';
import { createApp, readSecrets, type Secrets } from './app.ts';
import { type Certificate, close, listen, newServer, readCertificate, useCertificate } from './listener.ts';
import type { Pusher } from './push/pusher.ts';
import { type PushTarget, pushTarget } from './push/target.ts';

export interface Running {
  url: string;
  stateDir: string;
  /** A reload puts another in its place. */
  readonly collector: Collector;
  /** Resolves once what was on disk has been read. */
  ready: Promise<void>;
  /** Resolves to why the config was refused, if it was. The collector then goes on as it was. */
  reload(): Promise<string | undefined>;
  stop(): Promise<void>;
}

/** All that a config calls for and that can be wrong, so that it is found out before anything is changed. */
interface Setup {
  runtime: CollectorRuntime;
  secrets: Secrets;
  certificate?: Certificate;
  target?: PushTarget;
}

/** The longest that a reload keeps a reader waiting. After it, the reader sees a collector that is catching up. */
const HOLD_READERS_MS = 5000;

/** What a running process cannot change, by its name in the config. */
const NEEDS_RESTART: Record<string, (config: Config) => unknown> = {
  listen: ({ listen: address }) => address,
  state_dir: ({ state_dir: folder }) => folder,
  'turning tls on or off': ({ tls }) => tls !== undefined,
  'standard input as a source': ({ sources }) => sources.find(({ path }) => path === '-'),
};

class Service implements Running {
  collector: Collector;
  ready: Promise<void> = Promise.resolve();
  private handle: RequestListener;
  private pusher?: Pusher;
  /** Reloads run one at a time. */
  private reloads: Promise<unknown> = Promise.resolve();
  private handover?: Promise<unknown>;
  private readersWait?: Promise<unknown>;
  private stopped?: Promise<void>;

  constructor(
    readonly url: string,
    readonly stateDir: string,
    private readonly server: Server,
    private readonly unlock: () => Promise<void>,
    setup: Setup,
  ) {
    this.collector = new Collector(stateDir, setup.runtime);
    this.handle = this.routesFor(setup);
    server.on('request', (request, response) => {
      // A scrape in mid-reload would lack the counters. A post goes on at once, since an agent may be waiting for it.
      if (this.readersWait && request.method === 'GET')
        void this.readersWait.then(() => this.handle(request, response));
      else this.handle(request, response);
    });
  }

  async start({ target }: Setup): Promise<void> {
    const { collector } = this;
    this.pusher = target && (await (await import('./push/pusher.ts')).startPusher(collector, target, this.pusher));
    this.ready = collector.start().then(() => void this.pusher?.push());
  }

  readonly reload = (): Promise<string | undefined> => {
    const outcome = this.reloads.then(() => this.ready).then(() => this.reloadNow());
    this.reloads = outcome.catch(() => {});
    return outcome;
  };

  readonly stop = (): Promise<void> => (this.stopped ??= this.shutDown());

  private routesFor({ runtime, secrets }: Setup): RequestListener {
    const app = createApp(this.collector, secrets, runtime.readConfig && this.reload);
    return getRequestListener(app.fetch, { overrideGlobalObjects: false });
  }

  private async reloadNow(): Promise<string | undefined> {
    if (this.stopped) return 'The collector is stopping.';
    const { runtime } = this.collector;
    let setup: Setup;
    try {
      setup = await this.readSetup(runtime);
    } catch (error) {
      if (!(error instanceof UserError)) throw error;
      this.collector.noteFailedReload();
      runtime.log.error({ cause: error.message }, 'The config was not reloaded, and the old one stays in force');
      return error.message;
    }
    if (this.stopped) return 'The collector is stopping.';
    this.handover = this.handOver(setup);
    await this.handover;
    await this.readersWait;
    runtime.log.info('The config was reloaded');
    return undefined;
  }

  private async readSetup(runtime: CollectorRuntime): Promise<Setup> {
    const config = runtime.readConfig?.() ?? runtime.config;
    for (const [what, valueIn] of Object.entries(NEEDS_RESTART)) {
      if (!isDeepStrictEqual(valueIn(config), valueIn(runtime.config)))
        throw new UserError(`${what}: a reload cannot change this. Restart the collector.`);
    }
    const next = { ...runtime, config };
    const target = pushTarget(next, portOf(this.server));
    return { runtime: next, secrets: readSecrets(config), certificate: await readCertificate(config), target };
  }

  /** The next collector takes over the state in memory, so nothing is lost that a restart would lose. */
  private async handOver(setup: Setup): Promise<void> {
    const previous = this.collector;
    await this.pusher?.stop({ isShutdown: setup.target === undefined });
    const replace = async (): Promise<void> => {
      await previous.stop();
      this.collector = new Collector(this.stateDir, setup.runtime, previous);
      this.handle = this.routesFor(setup);
      if (setup.certificate) useCertificate(this.server, setup.certificate);
      setup.runtime.log.level = setup.runtime.config.log_level;
      await this.start(setup);
    };
    const replaced = replace();
    const caughtUp = replaced.then(() => this.ready);
    this.readersWait = Promise.race([caughtUp, delay(HOLD_READERS_MS, 0, { ref: false })]).finally(() => {
      this.readersWait = undefined;
    });
    await replaced;
  }

  private async shutDown(): Promise<void> {
    await close(this.server);
    await this.handover;
    const { collector, pusher } = this;
    await collector.stop();
    if (pusher && collector.isReady) collector.countAllWaiting();
    await pusher?.stop();
    await this.unlock();
  }
}

function portOf(server: Server): number {
  return (server.address() as AddressInfo).port;
}

export async function serve(runtime: CollectorRuntime): Promise<Running> {
  const { config } = runtime;
  const secrets = readSecrets(config);
  const stateDir = stateDirOf(runtime);
  const server = await newServer(await readCertificate(config));
  const unlock = await lockFolder(stateDir);
  try {
    // The port comes first, so that a start that fails leaves the state as it was.
    const url = await listen(server, config);
    const setup = { runtime, secrets, target: pushTarget(runtime, portOf(server)) };
    const service = new Service(url, stateDir, server, unlock, setup);
    await service.start(setup);
    return service;
  } catch (error) {
    await close(server);
    await unlock();
    throw error;
  }
}
