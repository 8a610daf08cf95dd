// Keeps V8 from spending CPU and memory on a collector that has little to do.
import { setFlagsFromString } from 'node:v8';

const SAMPLE_MS = 1000;
/** The share of a core above which faster code pays for compiling it. */
const BUSY_SHARE = 0.05;
/** Outlasts the usual gap between two scrapes, so that a large fleet's are served by optimized code. */
const QUIET_SAMPLES = 16;

/**
 * Every function that a poll calls becomes hot in the end. Optimizing them costs about as much CPU as the polls do and
 * saves next to none, so the optimizing compiler runs only under load. The code that it has made stays in use.
 */
export function optimizeOnlyUnderLoad(): void {
  let before = process.cpuUsage();
  let quietSamples = 0;
  setInterval(() => {
    const { user, system } = process.cpuUsage(before);
    before = process.cpuUsage();
    const wasOn = quietSamples < QUIET_SAMPLES;
    quietSamples = (user + system) / 1000 > SAMPLE_MS * BUSY_SHARE ? 0 : quietSamples + 1;
    const isOn = quietSamples < QUIET_SAMPLES;
    if (isOn !== wasOn) setFlagsFromString(isOn ? '--opt' : '--no-opt');
  }, SAMPLE_MS).unref();
}

/**
 * Gives back what a catch-up made the heap grow to. A collector at rest allocates too little for V8 ever to do it.
 * The inspector is the only way to ask for that, and a session in this process opens no port.
 */
export async function releaseMemory(): Promise<void> {
  if (!process.features.inspector) return;
  const { Session } = await import('node:inspector/promises');
  const session = new Session();
  session.connect();
  await session.post('HeapProfiler.collectGarbage');
  session.disconnect();
}
