import { type ChildProcess, spawn } from 'node:child_process';
import { once } from 'node:events';
import { onTestFinished } from 'vitest';

/** A shell in a process group of its own, which is killed after the test. Resolves once it has printed a line. */
export async function startShell(script: string) {
  const child = spawn('sh', ['-c', script], { detached: true, stdio: ['pipe', 'pipe', 'ignore'] });
  onTestFinished(() => killGroup(child));
  await once(child.stdout, 'data');
  return Object.assign(child, { pid: child.pid as number });
}

export async function killGroup(child: ChildProcess) {
  if (child.exitCode !== null || child.signalCode !== null) return;
  process.kill(-(child.pid as number), 'SIGKILL');
  await once(child, 'exit');
}
