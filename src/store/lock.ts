// One collector a state folder. The lock is a listening socket, so it goes with its process, however that ends.
import { createHash } from 'node:crypto';
import { once } from 'node:events';
import { mkdirSync, realpathSync, rmSync } from 'node:fs';
import { connect, createServer, type Server } from 'node:net';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { reasonOf, UserError } from '../base/errors.ts';

/** These errors may be temporary, so the collector starts anyway and says that it cannot save. */
const NO_ROOM = new Set(['ENOSPC', 'EDQUOT', 'EROFS']);

function prepare(folder: string): string {
  try {
    mkdirSync(folder, { recursive: true, mode: 0o700 });
    return realpathSync(folder);
  } catch (error) {
    if (NO_ROOM.has(String((error as NodeJS.ErrnoException).code))) return folder;
    throw new UserError(`${folder}: cannot be the state folder: ${reasonOf(error)}. Give another with --state-dir.`);
  }
}

async function listen(address: string): Promise<Server | undefined> {
  const server = createServer((socket) => socket.destroy()).unref();
  try {
    await once(server.listen(address), 'listening');
    return server;
  } catch (error) {
    if ((error as NodeJS.ErrnoException).code === 'EADDRINUSE') return undefined;
    throw error;
  }
}

/** A socket that is a file outlives a killed process, and then nobody answers on it. */
async function listenOnFile(path: string): Promise<Server | undefined> {
  const probe = connect(path);
  try {
    await once(probe, 'connect');
    return undefined;
  } catch {
    rmSync(path, { force: true });
    return await listen(path);
  } finally {
    probe.destroy();
  }
}

/** Creates the folder if need be. Resolves to a function that gives the lock up. */
export async function lockFolder(folder: string): Promise<() => Promise<void>> {
  const name = `agent-state-metrics-${createHash('sha256').update(prepare(folder)).digest('hex').slice(0, 24)}`;
  // Linux's abstract sockets and Windows' named pipes leave no file behind.
  const address = { linux: `\0${name}`, win32: `\\\\.\\pipe\\${name}` }[process.platform as string];
  const server = await (address ? listen(address) : listenOnFile(join(tmpdir(), name)));
  if (!server) {
    throw new UserError(
      `Another collector is already using the state folder ${folder}. Stop it, or give this one its own with --state-dir.`,
    );
  }
  return async () => void (await once(server.close(), 'close'));
}
