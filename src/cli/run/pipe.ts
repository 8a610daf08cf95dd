import { execFileSync } from 'node:child_process';
import { constants, mkdtempSync, openSync, rmSync } from 'node:fs';
import { Socket } from 'node:net';
import { tmpdir } from 'node:os';
import { join } from 'node:path';

/**
 * A real pipe, where one can be made. Node gives a child a socket instead, on which opening `/dev/stdout` fails and
 * a reader that leaves causes a connection reset in place of SIGPIPE.
 */
export function openPipe(): { reader: Socket; writeFd: number } | undefined {
  if (process.platform !== 'linux') return undefined;
  let folder: string | undefined;
  try {
    folder = mkdtempSync(join(tmpdir(), 'agent-state-metrics-'));
    const path = join(folder, 'stdout');
    execFileSync('mkfifo', [path], { stdio: 'ignore' });
    const fd = openSync(path, constants.O_RDONLY | constants.O_NONBLOCK);
    const writeFd = openSync(path, constants.O_WRONLY);
    return { reader: new Socket({ fd, readable: true, writable: false }), writeFd };
  } catch {
    return undefined;
  } finally {
    if (folder) rmSync(folder, { recursive: true, force: true });
  }
}
