// One collector a state folder. The lock is a listening socket in the folder: it stops answering when its process ends,
// however that happens, any container that has the folder can reach it, and nobody without the folder can hold it.
import { createHash, randomBytes, randomInt } from 'node:crypto';
import { once } from 'node:events';
import * as fs from 'node:fs';
import { connect, createServer, type Server } from 'node:net';
import { tmpdir } from 'node:os';
import { join, resolve } from 'node:path';
import { setTimeout as delay } from 'node:timers/promises';
import { attempt, reasonOf, UserError } from '../base/errors.ts';
import { withDescriptor } from '../base/paths.ts';

/** These errors may be temporary, so the collector starts anyway and says that it cannot save. */
const NO_ROOM = new Set(['ENOSPC', 'EDQUOT', 'EROFS']);
/** Every collector has a name of its own. With one name, two that found it stale could each remove the other's. */
const SOCKET_NAME = /^lock-[0-9a-f]{12}$/;
const ATTEMPTS = 5;
const RENEW_MS = 5000;

const codeOf = (error: unknown): string => String((error as NodeJS.ErrnoException).code);

function prepare(folder: string): void {
  try {
    fs.mkdirSync(folder, { recursive: true, mode: 0o700 });
  } catch (error) {
    if (NO_ROOM.has(codeOf(error))) return;
    throw new UserError(`${folder}: cannot be the state folder: ${reasonOf(error)}. Give another with --state-dir.`);
  }
}

/** A socket's path may have only about 100 bytes. `use` gets a short path that leads to the folder while it runs. */
function withShortPath<Result>(folder: string, use: (path: string) => Result): Result {
  if (process.platform === 'linux') return withDescriptor(folder, 'r', (fd) => use(`/proc/self/fd/${fd}`));
  const parent = fs.mkdtempSync(join(tmpdir(), 'asm-'));
  try {
    fs.symlinkSync(resolve(folder), join(parent, 's'));
    return use(join(parent, 's'));
  } finally {
    fs.rmSync(parent, { recursive: true });
  }
}

const newServer = (): Server => createServer((socket) => socket.destroy()).unref();

async function isAnswering(folder: string, name: string): Promise<boolean> {
  const probe = withShortPath(folder, (path) => connect(join(path, name)));
  try {
    await once(probe, 'connect');
    return true;
  } catch (error) {
    // A stopped process accepts nothing, and its backlog fills.
    return codeOf(error) === 'EAGAIN';
  } finally {
    probe.destroy();
  }
}

class SocketLock {
  private readonly name = `lock-${randomBytes(6).toString('hex')}`;
  private server?: Server;

  constructor(private readonly folder: string) {}

  /** Listens before it looks, so of two that start together at least one sees the other. */
  async take(): Promise<boolean> {
    await this.listen();
    if (!(await this.hasRival())) return true;
    this.release();
    return false;
  }

  /**
   * Does nothing while the socket is in place. A full or read-only disk takes none, nor does every file system. The
   * collector then runs without, and the checkpoint's own check keeps a second writer from erasing anything.
   */
  async listen(): Promise<void> {
    if (fs.existsSync(join(this.folder, this.name))) return;
    this.release();
    const server = newServer();
    this.server = server;
    try {
      // Open to all who can enter the folder, so that the user can tell whether a collector of root's is alive.
      withShortPath(this.folder, (path) => server.listen({ path: join(path, this.name), writableAll: true }));
      await once(server, 'listening');
    } catch {
      this.release();
    }
  }

  release(): void {
    this.server?.close();
    this.server = undefined;
    this.remove(this.name);
  }

  /** Removes the sockets of dead collectors on its way. */
  private async hasRival(): Promise<boolean> {
    const { folder } = this;
    for (const name of attempt(() => fs.readdirSync(folder)) ?? []) {
      const entry = SOCKET_NAME.test(name) && fs.lstatSync(join(folder, name), { throwIfNoEntry: false });
      if (name === this.name || !entry || !entry.isSocket()) continue;
      // In a folder that everyone can write to, a stranger's socket must not keep us out.
      if (![0, process.getuid?.(), fs.statSync(folder).uid].includes(entry.uid)) continue;
      if (await isAnswering(folder, name)) return true;
      this.remove(name);
    }
    return false;
  }

  private remove(name: string): void {
    attempt(() => fs.unlinkSync(join(this.folder, name)));
  }
}

type Unlock = () => Promise<void>;

async function lockWithSocket(folder: string): Promise<Unlock | undefined> {
  const lock = new SocketLock(folder);
  // Two that start together may both give way, so each tries again after a pause of its own.
  for (let attempts = 1; !(await lock.take()); attempts++) {
    if (attempts === ATTEMPTS) return undefined;
    await delay(randomInt(50));
  }
  const renewing = setInterval(() => void lock.listen(), RENEW_MS).unref();
  return async () => {
    clearInterval(renewing);
    lock.release();
  };
}

/** On Windows, Node's sockets are named pipes, which are in no folder. */
async function lockWithPipe(folder: string): Promise<Unlock | undefined> {
  const path = attempt(() => fs.realpathSync(folder)) ?? folder;
  const name = `agent-state-metrics-${createHash('sha256').update(path).digest('hex').slice(0, 24)}`;
  const server = newServer();
  try {
    await once(server.listen(`\\\\.\\pipe\\${name}`), 'listening');
    return async () => void (await once(server.close(), 'close'));
  } catch (error) {
    if (codeOf(error) === 'EADDRINUSE') return undefined;
    throw error;
  }
}

/** Creates the folder if need be. Resolves to a function that gives the lock up. */
export async function lockFolder(folder: string): Promise<Unlock> {
  prepare(folder);
  const unlock = await (process.platform === 'win32' ? lockWithPipe : lockWithSocket)(folder);
  if (unlock) return unlock;
  throw new UserError(
    `Another collector is already using the state folder ${folder}. Stop it, or give this one its own with --state-dir.`,
  );
}
