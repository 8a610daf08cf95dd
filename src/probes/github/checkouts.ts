// What a session's checkout says of its branch and remotes. The files are read and not asked through `git` or `ssh`,
// which refuse other users' checkouts and can run commands that a config names.
import { readdir, readFile, stat } from 'node:fs/promises';
import { homedir } from 'node:os';
import { basename, dirname, isAbsolute, join, resolve } from 'node:path';
import picomatch from 'picomatch';
import { gitFolderOf } from '../../base/repository.ts';
import { REPOSITORY } from '../../config/github.ts';
import type { Runtime } from '../../config/runtime.ts';

export interface Head {
  /** Absent when it is detached. */
  branch?: string;
  switchedAt: number;
  /** The checkout's owner. */
  uid: number;
}

interface Checkout {
  /** The repositories on GitHub that it has as remotes, in lower case. */
  remotes: string[];
  head?: Head;
}

/** From `[section "subsection"]` and `key = value`. `name` is `section.key`, in lower case. */
interface Setting {
  name: string;
  subsection: string;
  value: string;
}

const MAX_FILE_BYTES = 4 * 1024 * 1024;
/** Includes can form a circle. */
const MAX_INCLUDES = 100;
/** `https://host/owner/name`, `ssh://git@host:22/owner/name.git` and `git@host:owner/name.git`. */
const ADDRESS = /^(?:([\w+]+):\/\/(?:[^/]*@)?([^/:]+)(?::\d+)?\/|(?:[^/@]*@)?([^/:]+):\/?)(.+?)(?:\.git)?\/?$/;
const USER_HOME = /^(?:\/var)?\/(?:home|Users)\/[^/]+/;

/** For one look at every session: it reads each file once. */
export class Checkouts {
  private readonly checkouts = new Map<string, Promise<Checkout>>();
  private readonly texts = new Map<string, Promise<string>>();

  constructor(
    private readonly hostname: string,
    private readonly runtime: Pick<Runtime, 'home' | 'env'>,
  ) {}

  around(cwd: string): Promise<Checkout> {
    const checkout = this.checkouts.get(cwd) ?? this.read(cwd);
    this.checkouts.set(cwd, checkout);
    return checkout;
  }

  private async read(cwd: string): Promise<Checkout> {
    const folder = gitFolderOf(cwd);
    if (!folder) return { remotes: [] };
    // A collector for several users has a home of its own.
    const home = cwd.startsWith(`${this.runtime.home}/`)
      ? this.runtime.home
      : (USER_HOME.exec(cwd)?.[0] ?? this.runtime.home);
    const configHome = (home === this.runtime.home && this.runtime.env.XDG_CONFIG_HOME) || join(home, '.config');
    const files = [join(folder, 'config'), join(home, '.gitconfig'), join(configHome, 'git/config')];
    const settings = await this.gitSettings(files, home);
    const remotes = new Set<string>();
    for (const url of remoteUrls(settings)) {
      const [, scheme = 'ssh', urlHost, sshHost, repo = ''] = ADDRESS.exec(url) ?? [];
      const host = urlHost ?? sshHost;
      if (!host || !REPOSITORY.test(repo)) continue;
      const isOurs =
        this.isGitHub(host) || (scheme.includes('ssh') && this.isGitHub(await this.sshHostName(host, home)));
      if (isOurs) remotes.add(repo.toLowerCase());
    }
    return { remotes: [...remotes], head: remotes.size > 0 ? await headOf(cwd) : undefined };
  }

  /** `ssh.github.com` serves SSH on port 443. */
  private isGitHub(host: string): boolean {
    return [this.hostname, `ssh.${this.hostname}`].includes(host.toLowerCase());
  }

  /** Conditional includes are all followed: an alias that does not apply here is not in this checkout's remotes. */
  private async gitSettings(files: string[], home: string): Promise<Setting[]> {
    const settings: Setting[] = [];
    const toRead = new Set(files);
    for (const file of toRead) {
      for (const setting of parseGitConfig(await this.text(file))) {
        const isInclude = /^include(?:if)?\.path$/.test(setting.name);
        if (isInclude && toRead.size < MAX_INCLUDES) toRead.add(pathFrom(dirname(file), setting.value, home));
        else settings.push(setting);
      }
    }
    return settings;
  }

  /** The first `HostName` that applies to an alias, as `ssh` picks it. `Match` blocks are passed over. */
  private async sshHostName(alias: string, home: string): Promise<string> {
    const folder = join(home, '.ssh');
    const seen = new Set<string>();
    const fits = (pattern: string): boolean => picomatch.isMatch(alias, pattern, { nocase: true, nonegate: true });
    const search = async (file: string): Promise<string | undefined> => {
      if (seen.has(file) || seen.add(file).size > MAX_INCLUDES) return undefined;
      let applies = true;
      for (const line of (await this.text(file)).split('\n')) {
        const [word = '', ...values] = line.replace(/(^|\s)#.*/s, '').match(/[^\s="]+/g) ?? [];
        const keyword = word.toLowerCase();
        if (keyword === 'match') applies = false;
        if (keyword === 'host')
          applies = values.some(fits) && !values.some((each) => /^!./.test(each) && fits(each.slice(1)));
        if (applies && keyword === 'hostname') return values[0]?.replaceAll('%h', alias);
        for (const pattern of applies && keyword === 'include' ? values : []) {
          for (const included of await filesMatching(pathFrom(folder, pattern, home))) {
            const name = await search(included);
            if (name) return name;
          }
        }
      }
      return undefined;
    };
    return (await search(join(folder, 'config'))) ?? alias;
  }

  private text(path: string): Promise<string> {
    const text = this.texts.get(path) ?? readSmallFile(path).catch(() => '');
    this.texts.set(path, text);
    return text;
  }
}

/** Of the checkout around `folder`. A worktree has a `HEAD` of its own, in the folder that its `.git` file names. */
export async function headOf(folder: string): Promise<Head | undefined> {
  if (!isAbsolute(folder)) return undefined;
  const textOf = (path: string): Promise<string> => readSmallFile(path).catch(() => '');
  const link = /^gitdir: (.+)/.exec(await textOf(join(folder, '.git')))?.[1];
  const file = resolve(folder, link ?? '.git', 'HEAD');
  const stats = await stat(file).catch(() => undefined);
  // A repository of dotfiles in the home folder must not claim every folder below it.
  if (!stats) return link || [folder, homedir()].includes(dirname(folder)) ? undefined : headOf(dirname(folder));
  const branch = /^ref: refs\/heads\/(.+)/.exec(await textOf(file))?.[1];
  // In a repository with reftables, this file is a placeholder.
  return branch === '.invalid' ? undefined : { branch, switchedAt: stats.mtimeMs, uid: stats.uid };
}

/** Opening a named pipe would wait for ever. */
async function readSmallFile(path: string): Promise<string> {
  const stats = await stat(path);
  return stats.isFile() && stats.size <= MAX_FILE_BYTES ? readFile(path, 'utf8') : '';
}

function pathFrom(folder: string, path: string, home: string): string {
  return path.startsWith('~/') ? join(home, path.slice(2)) : resolve(folder, path);
}

/** Only the last name may be a glob. */
async function filesMatching(pattern: string): Promise<string[]> {
  const names = await readdir(dirname(pattern)).catch(() => []);
  const matching = names.filter((name) => picomatch.isMatch(name, basename(pattern) || '.'));
  return matching.sort().map((name) => join(dirname(pattern), name));
}

function parseGitConfig(text: string): Setting[] {
  const settings: Setting[] = [];
  let [section, subsection] = ['', ''];
  for (const line of text.split('\n')) {
    const header = /^\s*\[([\w.-]+)(?:\s+"(.*?)")?\]/.exec(line);
    if (header) [section, subsection] = [header[1] ?? '', header[2] ?? ''];
    const [, key, quoted, bare = ''] =
      /^\s*([\w-]+)\s*=\s*(?:"([^"]*)"|([^#;]*))/.exec(line.slice(header?.[0].length)) ?? [];
    if (key) settings.push({ name: `${section}.${key}`.toLowerCase(), subsection, value: quoted ?? bare.trim() });
  }
  return settings;
}

/** Each as it is written, since a rewrite may lead to a mirror of GitHub, and as git rewrites it to fetch and to push. */
function remoteUrls(settings: Setting[]): string[] {
  const rewritten = (url: string, rule: string): string[] => {
    const rules = settings.filter(({ name, value }) => name === rule && url.startsWith(value));
    const longest = Math.max(...rules.map(({ value }) => value.length));
    return rules
      .filter(({ value }) => value.length === longest)
      .map(({ subsection }) => subsection + url.slice(longest));
  };
  return settings
    .filter(({ name }) => name === 'remote.url' || name === 'remote.pushurl')
    .flatMap(({ value }) => [value, ...rewritten(value, 'url.insteadof'), ...rewritten(value, 'url.pushinsteadof')]);
}
