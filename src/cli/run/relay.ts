// Copies the agent's output to ours. The only backpressure on the agent is from whoever reads our stdout.
import { execFileSync, spawn } from 'node:child_process';
import { constants, fstatSync, mkdtempSync, openSync, rmSync, write } from 'node:fs';
import { Socket } from 'node:net';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import type { Readable } from 'node:stream';
import { setTimeout as delay, setImmediate as nextPoll } from 'node:timers/promises';
import { promisify } from 'node:util';

const STDOUT = 1;
/** After the exit, how long a pipe that something else holds open may be quiet, and how long it may go on. */
const QUIET_MS = 100;
const LINGER_MS = 1000;
/** Well above what a pipe can hold. */
const LINGER_BYTES = 4 * 1024 * 1024;

const writeSome = promisify(write);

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

/** Off the main thread, so that a reader that has stopped cannot hold up signals or reports. */
async function writeAll(chunk: Buffer): Promise<void> {
  for (let at = 0; at < chunk.length; ) {
    try {
      at += (await writeSome(STDOUT, chunk, at)).bytesWritten;
    } catch (error) {
      if ((error as NodeJS.ErrnoException).code !== 'EAGAIN') throw error;
      await delay(1);
    }
  }
}

export class Relay {
  /** Resolves once everything read so far has been passed on, or cannot be. */
  written: Promise<void> = Promise.resolve();
  writeError?: NodeJS.ErrnoException;
  private readonly closed: Promise<void>;
  private bytes = 0;
  /** Once the agent has exited, the byte count at which reading stops. */
  private lastByte?: number;

  constructor(
    private readonly source: Readable,
    observe: (chunk: Buffer) => void,
  ) {
    this.closed = new Promise((resolve) => source.on('close', resolve));
    source.on('error', () => source.destroy());
    source.on('data', (chunk: Buffer) => {
      this.bytes += chunk.length;
      if (this.lastByte === undefined) source.pause();
      else if (this.bytes > this.lastByte) source.pause();
      this.written = this.written.then(() => this.pass(chunk));
      observe(chunk);
    });
  }

  /** Reads what the agent left in the pipe, without waiting for its children to close it. */
  async drain(): Promise<void> {
    this.lastByte = this.bytes + LINGER_BYTES;
    this.source.resume();
    const deadline = performance.now() + LINGER_MS;
    for (let seen = -1; seen < this.bytes && performance.now() < deadline; ) {
      seen = this.bytes;
      await Promise.race([this.closed, delay(QUIET_MS)]);
      // On a busy host the timer can fire before the pipe has been looked at.
      await nextPoll();
    }
    if (!this.source.destroyed) this.handOver();
    this.source.destroy();
  }

  /**
   * A background process still holds the pipe. A `cat` copies the rest of its output, from when `run` has exited.
   * A socket is left out: the program that reads it may wait for its end to learn that the run is over.
   */
  private handOver(): void {
    if (process.platform === 'win32' || fstatSync(STDOUT).isSocket()) return;
    const stdio = [this.source, STDOUT, 'ignore' as const, 'pipe' as const];
    spawn('/bin/sh', ['-c', 'read line <&3; exec cat'], { stdio, detached: true }).on('error', () => {});
    // What Node has taken from the pipe already comes out as `data`.
    while (this.source.read() !== null);
  }

  private async pass(chunk: Buffer): Promise<void> {
    if (this.writeError) return;
    try {
      await writeAll(chunk);
      if (this.bytes <= (this.lastByte ?? this.bytes)) this.source.resume();
    } catch (error) {
      this.writeError = error as NodeJS.ErrnoException;
      // The agent's next write now fails as ours did.
      this.source.destroy();
    }
  }
}
