// Runs one of the system's own tools, such as `ss` or `ps`, within a time limit.
import { type ExecFileException, execFile } from 'node:child_process';
import { promisify } from 'node:util';
import type { Environment } from '../../agents/kit/agent.ts';

/** The first run of `nettop` can take over 4 s. */
const TIME_LIMIT_MS = 8000;
/** Some 100,000 connections. */
const MAX_OUTPUT_BYTES = 64 * 1024 * 1024;
/** These exit with 1, and no complaint, when one of the things that they were asked for is not there. */
const SEARCH_TOOLS = new Set(['ps', 'lsof']);

/** Resolves to what the tool printed, in the C locale and with times in UTC. */
export async function runTool(
  tool: string,
  args: string[],
  env: Environment,
  user?: { uid: number; gid: number },
): Promise<string> {
  // Some distributions keep `ss` in a folder that is only on root's path.
  const PATH = env.PATH ? `${env.PATH}:/usr/sbin:/sbin` : '/usr/bin:/bin:/usr/sbin:/sbin';
  const limits = { timeout: TIME_LIMIT_MS, killSignal: 'SIGKILL', maxBuffer: MAX_OUTPUT_BYTES } as const;
  try {
    const { stdout, stderr } = await promisify(execFile)(tool, args, { env: { PATH, TZ: 'UTC0' }, ...limits, ...user });
    // `ss` exits with 0 when the kernel refuses it.
    if (stdout === '' && stderr !== '') throw new Error(stderr);
    return stdout;
  } catch (error) {
    const { code, killed, message, stdout = '', stderr } = error as ExecFileException;
    if (SEARCH_TOOLS.has(tool) && code === 1 && stderr === '') return stdout;
    if (code === 'ENOENT') throw new Error(`${tool} is not installed`);
    if (killed) throw new Error(`${tool} did not answer within ${TIME_LIMIT_MS / 1000} s`);
    throw new Error(`${tool} failed: ${message.trim().split('\n').at(-1)}`);
  }
}
