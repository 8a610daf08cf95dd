// The process table that suits this system.
import { exists, type ProcessInfo, type ProcessTable, procTable } from './process-table.ts';
import { PsTable } from './ps-table.ts';

const LISTING_MAX_AGE_MS = 10_000;

/** For Windows and the BSDs. Listing costs a child process and some 80 ms, so a listing is kept for a while. */
export function portableTable(): ProcessTable {
  let listed = new Map<number, ProcessInfo>();
  let listedAt = Number.NEGATIVE_INFINITY;
  return {
    async refresh() {
      if (performance.now() - listedAt < LISTING_MAX_AGE_MS) return;
      const { list } = (await (await import('systeminformation/processes')).processes()) ?? {};
      if (!list?.length) throw new Error('the list of processes is empty');
      listedAt = performance.now();
      listed = new Map();
      for (const { pid, parentPid: parent, started, cpuTime, state } of list) {
        const startedAt = Date.parse(started) || undefined;
        const isDead = state === 'zombie';
        listed.set(pid, { pid, parent, startedAt, cpuSeconds: cpuTime ?? 0, reapedCpuSeconds: 0, isDead });
      }
    },
    get: (pid) => (exists(pid) ? listed.get(pid) : undefined),
    all: () => [...listed.values()],
  };
}

export function hostProcessTable(): ProcessTable {
  if (process.platform === 'darwin') return new PsTable();
  return process.platform === 'linux' ? procTable() : portableTable();
}
