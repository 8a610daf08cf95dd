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
