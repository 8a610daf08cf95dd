// Starts and stops a collector with its HTTP server.
import type { AddressInfo } from 'node:net';
import { getRequestListener } from '@hono/node-server';
import { Collector, type CollectorRuntime } from '../collector/collector.ts';
import { stateDirOf } from '../config/runtime.ts';
import { lockFolder } from '../store/lock.ts';
import { createApp } from './app.ts';
import { close, listen, newServer } from './listener.ts';
import { pushTarget } from './push/target.ts';

export interface Running {
  url: string;
  stateDir: string;
  collector: Collector;
  /** Resolves once what was on disk has been read. */
  ready: Promise<void>;
  stop(): Promise<void>;
}

export async function serve(runtime: CollectorRuntime): Promise<Running> {
  const { config } = runtime;
  const stateDir = stateDirOf(runtime);
  const server = await newServer(config);
  const unlock = await lockFolder(stateDir);
  try {
    // The port comes first, so that a start that fails leaves the state as it was.
    const url = await listen(server, config);
    const collector = new Collector(stateDir, runtime);
    server.on('request', getRequestListener(createApp(collector).fetch, { overrideGlobalObjects: false }));
    const target = pushTarget(runtime, (server.address() as AddressInfo).port);
    const pusher = target && (await (await import('./push/pusher.ts')).startPusher(collector, target));
    let stopped: Promise<void> | undefined;
    const shutDown = async (): Promise<void> => {
      await close(server);
      await collector.stop();
      if (pusher && collector.isReady) collector.countAllWaiting();
      await pusher?.stop();
      await unlock();
    };
    const ready = collector.start().then(() => void pusher?.push());
    return { url, stateDir, collector, ready, stop: () => (stopped ??= shutDown()) };
  } catch (error) {
    await close(server);
    await unlock();
    throw error;
  }
}
