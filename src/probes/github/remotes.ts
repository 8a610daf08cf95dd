import { readFile } from 'node:fs/promises';
import { join } from 'node:path';
import { gitFolderOf } from '../../base/repository.ts';
import { REPOSITORY } from '../../config/github.ts';

const REMOTE_URL = /^\s*\[remote\s+"[^"\n]*"\][^[]*?^\s*url\s*=\s*"?([^\s"]+)/gim;
/** `https://host/owner/name`, `ssh://git@host:22/owner/name.git` and `git@host:owner/name.git`. */
const ADDRESS = /^(?:\w+:\/\/(?:[^/]*@)?([^/:]+)(?::\d+)?\/|(?:[^/@]*@)?([^/:]+):\/?)(.+?)(?:\.git)?\/?$/;

/** The repositories on `hostname` that the checkout around `cwd` has as remotes, in lower case. */
export async function remotesOf(cwd: string, hostname: string): Promise<string[]> {
  const folder = gitFolderOf(cwd);
  const config = folder ? await readFile(join(folder, 'config'), 'utf8').catch(() => '') : '';
  const repos = [...config.matchAll(REMOTE_URL)].flatMap(([, url = '']) => {
    const [, urlHost, sshHost, repo = ''] = ADDRESS.exec(url.toLowerCase()) ?? [];
    return (urlHost ?? sshHost) === hostname && REPOSITORY.test(repo) ? repo : [];
  });
  return [...new Set(repos)];
}
