// Which user holds the other end of a loopback connection, as the operating system tells it.
import type { Socket } from 'node:net';

// `hook` loads this file, and each `import` costs it a millisecond or more.
const { closeSync, openSync, readSync } = process.getBuiltinModule('node:fs');

export type Ends = Pick<Socket, 'localAddress' | 'localPort' | 'remoteAddress' | 'remotePort'>;

export interface PeerLookup {
  /** The user who made a connection that this process accepted. Undefined for "could not tell". */
  clientUser(ends: Ends): Promise<number | undefined>;
  /** The users who may receive what this process sends on a connection that it made. Undefined for "could not tell". */
  serverUsers(ends: Ends): Promise<number[] | undefined>;
}

export const OWN_UID = process.geteuid?.() ?? 0;

const unmapped = (address = ''): string => address.replace(/^::ffff:(?=\d+\.)/, '');

export function isLoopback(address: string | undefined): boolean {
  return /^(?:127\.|::1$)/.test(unmapped(address));
}

const TABLES = ['/proc/net/tcp', '/proc/net/tcp6'];
const IPV6_LOOPBACK = [...new Array<number>(15).fill(0), 1];
const IPV4_IN_IPV6 = [...new Array<number>(10).fill(0), 255, 255];
const LISTENING = '0A';

const hex = (value: number, digits: number): string => value.toString(16).toUpperCase().padStart(digits, '0');

/** The kernel prints an address as 32-bit words in the host's byte order. */
function words(bytes: number[]): string {
  return [...new Uint32Array(Uint8Array.from(bytes).buffer)].map((word) => hex(word, 8)).join('');
}

/** A pattern for a loopback address. An IPv4 one is in the IPv6 table if its socket can speak both. */
function addressPattern(address: string | undefined): string {
  if (address === '::1') return words(IPV6_LOOPBACK);
  return `(?:${words(IPV4_IN_IPV6)})?${words(unmapped(address).split('.').map(Number))}`;
}

/** A socket that no process holds, since it is closed or not yet accepted, has inode 0 and may be listed as root's. */
function usersIn(table: string, local: string, remote: string, state = '\\w+'): number[] {
  const row = new RegExp(`: ${local} ${remote} ${state} \\S+ \\S+ \\S+ +(\\d+) +\\d+ [1-9]`, 'g');
  return [...table.matchAll(row)].map(([, uid]) => Number(uid));
}

function holdersIn(table: string, { localAddress, localPort = 0, remoteAddress, remotePort = 0 }: Ends): number[] {
  const theirs = `${addressPattern(remoteAddress)}:${hex(remotePort, 4)}`;
  return usersIn(table, theirs, `${addressPattern(localAddress)}:${hex(localPort, 4)}`);
}

function listenersIn(table: string, { remoteAddress, remotePort = 0 }: Ends): number[] {
  return usersIn(table, `(?:0+|${addressPattern(remoteAddress)}):${hex(remotePort, 4)}`, '0+:0000', LISTENING);
}

/** The kernel gives as many rows as fit in a page, and a row takes under 200 bytes. */
const FULL_PAGE_BYTES = 4096 - 200;

/** Stops at a page that is not full, which is the last. One more read would walk the kernel's whole table again. */
function readPages(path: string): string {
  const [fd, page] = [openSync(path, 'r'), Buffer.allocUnsafe(65_536)];
  try {
    let table = '';
    for (let length = FULL_PAGE_BYTES; length >= FULL_PAGE_BYTES; ) {
      length = readSync(fd, page);
      table += page.toString('latin1', 0, length);
    }
    return table;
  } finally {
    closeSync(fd);
  }
}

const readings = new Map<string, Promise<string>>();

/**
 * A read takes the kernel some milliseconds, so those who ask in one turn of the event loop share it. It is
 * synchronous, since the file comes a page at a time, and a busy event loop would delay every page.
 */
function readTable(path: string): Promise<string> {
  const reading =
    readings.get(path) ??
    new Promise(setImmediate)
      .then(() => {
        readings.delete(path);
        return readPages(path);
      })
      // A host with no IPv6 has no table for it.
      .catch(() => '');
  readings.set(path, reading);
  return reading;
}

async function searchTables(paths: string[], search: (table: string) => number[]): Promise<number[]> {
  for (const path of paths) {
    const users = search(await readTable(path));
    if (users.length > 0) return users;
  }
  return [];
}

const procLookup: PeerLookup = {
  async clientUser(ends) {
    // Twice, since a row can be skipped when other sockets close between two pages.
    const [uid] = await searchTables([...TABLES, ...TABLES], (table) => holdersIn(table, ends));
    // In WSL, Windows' own programs connect from loopback with no socket here, and their user owns the whole system.
    return uid ?? (/microsoft/i.test(process.getBuiltinModule('node:os').release()) ? OWN_UID : undefined);
  },
  // With neither a holder nor a listener, the port is forwarded by a firewall rule, which only root can make.
  serverUsers: (ends) => searchTables(TABLES, (table) => [...holdersIn(table, ends), ...listenersIn(table, ends)]),
};

function lsofName(address: string | undefined, port: number | undefined): string {
  return `${address === '::1' ? '[::1]' : unmapped(address)}:${port}`;
}

/** The users of the sockets that `lsof` gives one of these names. Only root is shown other users' sockets. */
async function usersByLsof({ remotePort }: Ends, names: string[]): Promise<number[]> {
  const { runTool } = await import('./system-tool.ts');
  const options = ['-w', '-n', '-P', '-F', 'pun', `-iTCP:${remotePort}`];
  const users: number[] = [];
  let uid = Number.NaN;
  for (const line of (await runTool('lsof', options, process.env).catch(() => '')).split('\n')) {
    if (line[0] === 'u') uid = Number(line.slice(1));
    else if (line[0] === 'n' && names.includes(line.slice(1).replace(/\[::(?:ffff:)?([\d.]{7,})\]/g, '$1')))
      users.push(uid);
  }
  return users;
}

function lsofNamesOf({ localAddress, localPort, remoteAddress, remotePort }: Ends): [holder: string, ...string[]] {
  const theirs = lsofName(remoteAddress, remotePort);
  return [`${theirs}->${lsofName(localAddress, localPort)}`, theirs, `*:${remotePort}`];
}

export const lsofLookup: PeerLookup = {
  clientUser: async (ends) => (await usersByLsof(ends, [lsofNamesOf(ends)[0]]))[0],
  async serverUsers(ends) {
    const users = await usersByLsof(ends, lsofNamesOf(ends));
    return users.length > 0 ? users : undefined;
  },
};

/** Windows has no user ids, so everyone there passes for this process's own user. */
const windowsLookup: PeerLookup = { clientUser: async () => OWN_UID, serverUsers: async () => [OWN_UID] };

const LOOKUPS: Partial<Record<NodeJS.Platform, PeerLookup>> = { linux: procLookup, win32: windowsLookup };

export const peers: PeerLookup = LOOKUPS[process.platform] ?? lsofLookup;
