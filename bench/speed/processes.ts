// Child processes with a scratch home and nothing else in their environment, and what Linux says of them.
import { type ChildProcessWithoutNullStreams, spawn } from 'node:child_process';
import { once } from 'node:events';
import { mkdtempSync, readdirSync, readFileSync, readlinkSync, rmSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { fileURLToPath } from 'node:url';

export const ROOT = fileURLToPath(new URL('../..', import.meta.url));
export const CLI = join(ROOT, JSON.parse(readFileSync(join(ROOT, 'package.json'), 'utf8')).bin['agent-state-metrics']);

const scratch = mkdtempSync(join(tmpdir(), 'asm-bench-'));
const running = new Set<ChildProcessWithoutNullStreams>();
process.on('exit', () => {
  for (const child of running) child.kill('SIGKILL');
  rmSync(scratch, { recursive: true, force: true, maxRetries: 3 });
});
for (const signal of ['SIGINT', 'SIGTERM']) process.on(signal, () => process.exit(1));

export const scratchHome = (): string => mkdtempSync(join(scratch, 'home-'));

export interface Place {
  home?: string;
  /** Claude Code's folder, if it is outside the home. */
  claude?: string;
  /** Likewise Codex's. */
  codex?: string;
  /** Default: the home. */
  cwd?: string;
}

export class Child {
  readonly process: ChildProcessWithoutNullStreams;
  readonly closed: Promise<unknown>;
  stdout = '';
  stderr = '';
  private readonly startedAt: number;

  constructor(command: string, args: string[], { home = scratchHome(), claude, codex, cwd = home }: Place = {}) {
    const env = { PATH: process.env.PATH, HOME: home, CLAUDE_CONFIG_DIR: claude, CODEX_HOME: codex };
    this.startedAt = performance.now();
    this.process = spawn(command, args, { cwd, env });
    running.add(this.process);
    this.process.stdin.on('error', () => {});
    this.process.stdout.setEncoding('utf8').on('data', (text) => (this.stdout += text));
    this.process.stderr.setEncoding('utf8').on('data', (text) => (this.stderr += text));
    this.closed = once(this.process, 'close').then(() => running.delete(this.process));
  }

  get seconds(): number {
    return (performance.now() - this.startedAt) / 1000;
  }

  /** `VmRSS` is what it holds now, and `VmHWM` the most it has held. 0 once it has exited. */
  megabytes(field: 'VmRSS' | 'VmHWM'): number {
    if (this.process.exitCode !== null || this.process.signalCode !== null) return 0;
    const status = readFileSync(`/proc/${this.process.pid}/status`, 'utf8');
    return (Number(new RegExp(`${field}:\\s+(\\d+)`).exec(status)?.[1] ?? 0) * 1024) / 1e6;
  }

  /** Its own and that of the children it has waited for. Linux counts in hundredths of a second. */
  cpuSeconds(): number {
    return [14, 15, 16, 17].reduce((sum, field) => sum + Number(this.stat(field)), 0) / 100;
  }

  /** When it started, in clock ticks since boot. */
  get startTicks(): string | undefined {
    return this.stat(22);
  }

  /** Fields are numbered as in proc(5). */
  private stat(field: number): string | undefined {
    return readFileSync(`/proc/${this.process.pid}/stat`, 'utf8')
      .replace(/^.*\) /, '')
      .split(' ')[field - 3];
  }

  openFiles(): string[] {
    const folder = `/proc/${this.process.pid}/fd`;
    return readdirSync(folder).flatMap((descriptor) => {
      try {
        return readlinkSync(join(folder, descriptor));
      } catch {
        // It was closed since the listing.
        return [];
      }
    });
  }

  async printed(pattern: RegExp): Promise<string> {
    for (;;) {
      const match = pattern.exec(this.stdout);
      if (match) return match[0];
      if (!running.has(this.process)) throw new Error(`It exited before printing ${pattern}: ${this.stderr}`);
      await Promise.race([once(this.process.stdout, 'data'), this.closed]);
    }
  }

  async stop(signal?: NodeJS.Signals): Promise<void> {
    this.process.kill(signal);
    await this.closed;
  }
}

export interface Finished {
  seconds: number;
  peakMegabytes: number;
  stdout: string;
}

export async function runNode(args: string[], place: Place = {}, input = ''): Promise<Finished> {
  const child = new Child(process.execPath, args, place);
  child.process.stdin.end(input);
  let peakMegabytes = 0;
  const watch = setInterval(() => (peakMegabytes = Math.max(peakMegabytes, child.megabytes('VmHWM'))), 20);
  await child.closed.finally(() => clearInterval(watch));
  if (child.process.exitCode !== 0) throw new Error(`${args.join(' ')} failed: ${child.stderr}`);
  return { seconds: child.seconds, peakMegabytes, stdout: child.stdout };
}
