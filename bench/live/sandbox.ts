// Runs a trial with a loopback-only network and private pids, /home and /tmp, as an unprivileged user with an empty
// environment. Whatever the trial started ends with its namespaces.
import { spawn } from 'node:child_process';
import { once } from 'node:events';
import { mkdirSync, realpathSync, rmSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { text } from 'node:stream/consumers';
import { fileURLToPath } from 'node:url';
import { build } from 'rolldown';
import type { Trial } from './rows.ts';

const NAMESPACES = ['--net', '--mount', '--uts', '--ipc', '--pid', '--fork', '--kill-child', '--mount-proc'];
const SETUP_LIMIT_SECONDS = 600;

const pathOf = (relative: string): string => realpathSync(fileURLToPath(new URL(relative, import.meta.url)));

export class Sandbox {
  private readonly stopping = new AbortController();

  private constructor(
    private readonly clis: string,
    private readonly script: string,
    private readonly out: string,
  ) {
    process.on('exit', () => this.stopping.abort());
    for (const signal of ['SIGINT', 'SIGTERM']) process.on(signal, () => process.exit(2));
  }

  /** The trial is bundled, because a TypeScript loader would add its own process to those that the collector sees. */
  static async prepare(clis: string, out: string): Promise<Sandbox> {
    const file = join(out, 'trial.mjs');
    await build({ input: pathOf('trial.ts'), platform: 'node', output: { file } });
    return new Sandbox(clis, file, out);
  }

  /** Returns the status that the collector gave, or throws why the trial could not be run. */
  async run(trial: Trial): Promise<string> {
    const folder = join(this.out, [trial.agent, trial.mode, trial.situation, ...trial.options].join('-'));
    rmSync(folder, { recursive: true, force: true });
    mkdirSync(folder);
    const paths = [this.clis, pathOf('../..'), pathOf('../../node_modules'), process.execPath, this.script, folder];
    const child = spawn('unshare', [...NAMESPACES, 'bash', pathOf('sandbox.sh'), ...paths, JSON.stringify(trial)], {
      env: { PATH: '/usr/sbin:/usr/bin:/sbin:/bin' },
      stdio: ['ignore', 'pipe', 'pipe'],
      signal: this.stopping.signal,
      timeout: (SETUP_LIMIT_SECONDS + trial.seconds) * 1000,
      killSignal: 'SIGKILL',
    });
    const [stdout, stderr] = await Promise.all([text(child.stdout), text(child.stderr), once(child, 'close')]);
    if (child.exitCode === 0) return stdout.trim();
    writeFileSync(join(folder, 'error.txt'), stderr);
    throw new Error(stderr.trim().split('\n')[0] || `Ended by ${child.signalCode ?? child.exitCode}`);
  }
}
