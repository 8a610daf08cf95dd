// The byte counters of processes' TCP connections: from `ss` on Linux and `nettop` on macOS. Neither shows any content.
import { readdirSync, readlinkSync, statSync } from 'node:fs';
import type { Environment } from '../../agents/kit/agent.ts';
import { runTool } from './system-tool.ts';

export interface SocketCounters {
  /** The same for as long as the connection lasts. */
  id: string;
  sentBytes: number;
  /** On Linux, only those that the process has read, so a frozen process receives nothing. */
  receivedBytes: number;
  /** Packets sent with data in them. Linux only, as are the two times. */
  sentPackets?: number;
  sentAt?: number;
  /** Absent while data waits to be read. */
  receivedAt?: number;
  /** It is known only to belong to the process's user. */
  isOwnerUnknown?: boolean;
}

export type SocketsByPid = Map<number, SocketCounters[]>;

const TOOLS: Partial<Record<NodeJS.Platform, string>> = { linux: 'ss', darwin: 'nettop' };
/** Undefined on a system whose sockets cannot be read. */
export const SOCKET_TOOL = TOOLS[process.platform];

/** Reads `ss -tineH state established`, whose counters are on an indented second line and are left out when zero. */
export function parseSs(output: string, now: number): (SocketCounters & { uid: number })[] {
  return output.split(/\n(?=\S)/).flatMap((row) => {
    const fields = new Map([...row.matchAll(/\s(\w+):(\d+)(?=\s|$)/g)].map(([, key, value]) => [key, Number(value)]));
    const field = (key: string): number => fields.get(key) ?? 0;
    if (field('ino') === 0) return [];
    const unreadBytes = Number.parseInt(row, 10);
    return {
      id: String(field('ino')),
      uid: field('uid'),
      // `bytes_sent` would count what was sent again after a loss, and came only with Linux 4.19.
      sentBytes: field('bytes_acked'),
      receivedBytes: field('bytes_received') - unreadBytes,
      sentPackets: field('data_segs_out'),
      sentAt: now - field('lastsnd'),
      receivedAt: unreadBytes === 0 ? now - field('lastrcv') : undefined,
    };
  });
}

/** Reads the CSV of `nettop`, in which each process (`name.pid`) is followed by its connections. */
export function parseNettop(output: string): SocketsByPid {
  const [header = [], ...rows] = output.split(/\r?\n/).map((line) => line.split(','));
  // Columns are counted from the right, since a process's name may hold a comma.
  const [inAt = 0, outAt = 0] = ['bytes_in', 'bytes_out'].map((name) => header.indexOf(name) - header.length);
  if (Math.min(inAt, outAt) < -header.length) throw new Error('nettop printed no byte counters');
  const byPid: SocketsByPid = new Map();
  let sockets: SocketCounters[] = [];
  for (const row of rows) {
    const name = row.at(Math.min(inAt, outAt) - 1) ?? '';
    const pid = name.includes('<->') ? undefined : /\.(\d+)$/.exec(name)?.[1];
    if (pid !== undefined) {
      sockets = [];
      byPid.set(Number(pid), sockets);
    } else if (name.startsWith('tcp') && row.at(inAt)) {
      sockets.push({ id: name, sentBytes: Number(row.at(outAt)), receivedBytes: Number(row.at(inAt)) });
    }
  }
  return byPid;
}

/** Another user's descriptors are hidden without CAP_SYS_PTRACE, and then only that user is known. */
function socketsHeldBy(pid: number): { inodes?: Set<string>; uid?: number } {
  const inodes = new Set<string>();
  let uid: number | undefined;
  try {
    uid = statSync(`/proc/${pid}`).uid;
    for (const fd of readdirSync(`/proc/${pid}/fd`)) {
      try {
        const inode = /^socket:\[(\d+)\]$/.exec(readlinkSync(`/proc/${pid}/fd/${fd}`))?.[1];
        if (inode) inodes.add(inode);
      } catch (error) {
        // It was closed after the listing.
        if ((error as NodeJS.ErrnoException).code !== 'ENOENT') throw error;
      }
    }
  } catch (error) {
    if ((error as NodeJS.ErrnoException).code === 'EACCES') return { uid };
  }
  return { inodes };
}

async function readOnLinux(pids: readonly number[], now: number, env: Environment): Promise<SocketsByPid> {
  // Without `-p`, which would look into every process of the host.
  const all = parseSs(await runTool('ss', ['-tineH', 'state', 'established'], env), now);
  const socketsOf = (pid: number): SocketCounters[] => {
    const { inodes, uid } = socketsHeldBy(pid);
    if (inodes) return all.filter((socket) => inodes.has(socket.id));
    return all.filter((socket) => socket.uid === uid).map((socket) => ({ ...socket, isOwnerUnknown: true }));
  };
  return new Map(pids.map((pid) => [pid, socketsOf(pid)]));
}

/** One child process, however many pids. Throws for "could not tell". */
export async function readSockets(
  pids: readonly number[],
  now: number,
  env: Environment = process.env,
): Promise<SocketsByPid> {
  // With no pid, `nettop` would list every process.
  if (pids.length === 0) return new Map();
  if (process.platform !== 'darwin') return readOnLinux(pids, now, env);
  const options = ['-L', '1', '-n', '-x', '-m', 'tcp', '-J', 'bytes_in,bytes_out'];
  return parseNettop(await runTool('nettop', [...options, ...pids.flatMap((pid) => ['-p', String(pid)])], env));
}
