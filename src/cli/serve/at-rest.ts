// Keeps V8 from spending CPU and memory on a collector that has little to do.
import { setFlagsFromString } from 'node:v8';
import { unloadPriceList } from '../../prices/price-list.ts';

const SAMPLE_MS = 1000;
/** The share of a core above which faster code pays for compiling it. */
const BUSY_SHARE = 0.03;
/** The load is a moving average, so that one scrape or one garbage collection does not count as load. */
const SAMPLE_WEIGHT = 0.1;
/** Memory is released when a spell of load ends, but a full collection takes a tenth of a second or more. */
const RELEASE_MS = 600_000;
const SETTLED_SAMPLES = 5;

/**
 * Gives back what a catch-up made the heap grow to. A collector at rest allocates too little for V8 ever to do it.
 * The inspector is the only way to ask for that, and a session in this process opens no port.
 */
async function releaseMemory(): Promise<void> {
  if (!process.features.inspector) return;
  const { Session } = await import('node:inspector/promises');
  const session = new Session();
  session.connect();
  await session.post('HeapProfiler.collectGarbage');
  session.disconnect();
}

/**
 * Every function that a poll calls becomes hot in the end. Optimizing them costs about as much CPU as the polls do and
 * saves next to none, so the optimizing compiler runs only under load. The code that it has made stays in use.
 */
export async function economizeAtRest(): Promise<void> {
  unloadPriceList();
  await releaseMemory();
  let before = process.cpuUsage();
  let load = 0;
  let quietSamples = 0;
  let releasedAt = Number.NEGATIVE_INFINITY;
  setInterval(() => {
    const { user, system } = process.cpuUsage(before);
    before = process.cpuUsage();
    load += SAMPLE_WEIGHT * ((user + system) / 1000 / SAMPLE_MS - load);
    const isBusy = load > BUSY_SHARE;
    if (isBusy && quietSamples > 0) setFlagsFromString('--opt');
    quietSamples = isBusy ? 0 : quietSamples + 1;
    if (quietSamples === 1) setFlagsFromString('--no-opt');
    if (quietSamples !== SETTLED_SAMPLES || performance.now() - releasedAt < RELEASE_MS) return;
    releasedAt = performance.now();
    // Its own CPU time is no load.
    void releaseMemory().then(() => {
      before = process.cpuUsage();
    });
  }, SAMPLE_MS).unref();
}
