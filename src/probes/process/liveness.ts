// Whether a session's process lives. Undefined is "could not tell", which is never taken for dead.
import { readFileSync, statSync } from 'node:fs';
import type { AgentEvent } from '../../events/event.ts';
import { later, type SessionProcess } from '../../fold/session.ts';
import { exists, identityOf, ownNamespace, type ProcessTable } from './process-table.ts';

export type Liveness = 'alive' | 'gone' | undefined;

/** Start times are rounded, and are worked out from the time of boot. */
export const START_SLACK_MS = 2000;
const NAMESPACE = ownNamespace();
/** The kernel gives the host's own pid namespace this fixed number. */
const HOST_NAMESPACE = 'pid:[4026531836]';

export function livenessOf(
  { pid, start, namespace, at, unshifted }: SessionProcess,
  table: Pick<ProcessTable, 'get'>,
): Liveness {
  if (namespace !== undefined && namespace !== NAMESPACE) return undefined;
  // As pid 1 the collector is alone in its container, so a pid with no namespace is from outside it.
  if (namespace === undefined && process.pid === 1) return undefined;
  const info = table.get(pid);
  if (!info) return exists(pid) ? undefined : 'gone';
  if (start !== undefined && info.start !== undefined) return start === info.start && !info.isDead ? 'alive' : 'gone';
  // A low pid that was reported from inside a container names a kernel thread on the host.
  if (info.isKernel) return undefined;
  return info.isDead || (info.startedAt ?? 0) > later(at, unshifted) + START_SLACK_MS ? 'gone' : 'alive';
}

/** Adds the start time of the process that had each pid at `writtenAt`, so that a reused pid is noticed. */
export function pinProcesses(events: readonly AgentEvent[], writtenAt: number): void {
  for (const event of events) {
    if ((event.type !== 'session_started' && event.type !== 'session_info') || event.pid === undefined) continue;
    if (event.pid_start !== undefined || event.pid_namespace !== undefined) continue;
    const { start, namespace, startedAt } = identityOf(event.pid);
    if (startedAt === undefined || startedAt > writtenAt + START_SLACK_MS) continue;
    event.pid_start = start;
    event.pid_namespace = namespace;
  }
}

export function noteOwner(events: readonly AgentEvent[], uid: number): void {
  for (const event of events) if (event.type === 'session_started' || event.type === 'session_info') event.uid = uid;
}

/** Keeps the probe from looking on this host for processes that are on another. */
export function disownProcesses(events: readonly AgentEvent[]): void {
  for (const event of events) {
    if (event.type !== 'session_started' && event.type !== 'session_info') continue;
    if (event.pid !== undefined) event.pid_namespace = 'elsewhere';
    event.lock_file = undefined;
  }
}

/** The pid that holds each locked file, by inode. The kernel's list is read, so no lock is ever taken or tested. */
export function lockHolders(): Map<string, number> {
  const holders = new Map<string, number>();
  // The device is left out, since `stat` gives another on btrfs and overlayfs. Lines with "->" are waiters.
  const lock = /^\d+: \w+ +\w+ +\w+ +(-?\d+) +\w+:\w+:(\d+) /gm;
  for (const [, pid, inode = ''] of readFileSync('/proc/locks', 'latin1').matchAll(lock))
    holders.set(inode, Number(pid));
  return holders;
}

/** A missing lock file means `gone` only if `wasSeen`, that is, if an earlier check could tell the lock's state. */
export function lockState(
  file: string,
  holders: ReadonlyMap<string, number>,
  wasSeen: boolean,
  namespace = NAMESPACE,
): { liveness: Liveness; pid?: number } {
  try {
    const pid = holders.get(String(statSync(file, { bigint: true }).ino));
    if (pid !== undefined) return { liveness: 'alive', pid: pid > 0 ? pid : undefined };
    // A container is shown only its own locks, so there one that never showed may be held from outside.
    return { liveness: wasSeen || namespace === HOST_NAMESPACE ? 'gone' : undefined };
  } catch (error) {
    return { liveness: wasSeen && (error as NodeJS.ErrnoException).code === 'ENOENT' ? 'gone' : undefined };
  }
}
