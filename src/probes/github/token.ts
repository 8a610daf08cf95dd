import { execFile } from 'node:child_process';
import { promisify } from 'node:util';
import type { Environment } from '../../agents/kit/agent.ts';
import type { GitHubConfig } from '../../config/github.ts';
import { readToken } from '../../config/token.ts';

const GH_TIMEOUT_MS = 10_000;

/** As opposed to an Enterprise Server. */
export function isCloud(host: string): boolean {
  return host === 'github.com' || host.endsWith('.ghe.com');
}

async function askGh(host: string, env: Environment): Promise<string | undefined> {
  const options = { env, timeout: GH_TIMEOUT_MS, windowsHide: true };
  const answer = promisify(execFile)('gh', ['auth', 'token', '--hostname', host], options);
  // Its error would carry its output.
  return (await answer.catch(() => undefined))?.stdout;
}

/** The variables are those of `gh`, so a token meant for github.com never goes to an Enterprise Server. */
export async function findToken({ url, token_file }: GitHubConfig, env: Environment): Promise<string> {
  if (token_file !== undefined) return readToken(token_file);
  const { host } = new URL(url);
  const names = isCloud(host) ? ['GH_TOKEN', 'GITHUB_TOKEN'] : ['GH_ENTERPRISE_TOKEN', 'GITHUB_ENTERPRISE_TOKEN'];
  const token = (names.map((name) => env[name]).find(Boolean) ?? (await askGh(host, env)))?.trim();
  // Anything else is no header value, and fetch would quote it in its error.
  if (token && /^[\x21-\x7e]+$/.test(token)) return token;
  throw new Error(`no usable token for ${host}: set github.token_file or ${names[0]}, or run "gh auth login"`);
}
