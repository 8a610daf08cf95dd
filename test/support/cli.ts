import { spawn } from 'node:child_process';
import { once } from 'node:events';
import { fileURLToPath } from 'node:url';
import { expect, onTestFinished } from 'vitest';
import { clientOf } from './collector.ts';
import { scratchFolder } from './files.ts';
import { until } from './until.ts';

export const MAIN = fileURLToPath(new URL('../../dist/cli/main.js', import.meta.url));

interface Options {
  home?: string;
  env?: Record<string, string>;
  cwd?: string;
  input?: string | Buffer;
}

/** Starts the built command with a scratch home and nothing else in its environment. */
export function spawnCli(args: string[], { home = scratchFolder(), env, cwd = home }: Options = {}) {
  const child = spawn(process.execPath, [MAIN, ...args], { cwd, env: { PATH: process.env.PATH, HOME: home, ...env } });
  const output = { stdout: '', stderr: '' };
  child.stdout.setEncoding('utf8').on('data', (text) => (output.stdout += text));
  child.stderr.setEncoding('utf8').on('data', (text) => (output.stderr += text));
  child.stdin.on('error', () => {});
  const finished = once(child, 'close').then(([code, signal]) => ({ code, signal, ...output }));
  onTestFinished(() => void child.kill('SIGKILL'));
  return { child, output, finished, home };
}

export function runCli(args: string[], options: Options = {}) {
  const { child, finished } = spawnCli(args, options);
  child.stdin.end(options.input);
  return finished;
}

/** A collector in a process of its own, on a free port, that has caught up. */
export async function spawnCollector(args: string[] = [], options: Options = {}) {
  const started = spawnCli(['serve', '--listen', '127.0.0.1:0', ...args], options);
  await until(() => expect(started.output.stdout + started.output.stderr).toContain('Ready'));
  return { ...started, ...clientOf(/https?:\S+/.exec(started.output.stdout)?.[0] ?? '') };
}
