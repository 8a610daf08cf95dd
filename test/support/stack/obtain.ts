// Finds a program that the tests need: on PATH, or else unpacked from a Debian package, which needs no root.
import { execFile } from 'node:child_process';
import { existsSync } from 'node:fs';
import { mkdir, mkdtemp, readdir, readFile, rename, rm, writeFile } from 'node:fs/promises';
import { delimiter, join } from 'node:path';
import { fileURLToPath } from 'node:url';
import { promisify } from 'node:util';

export interface Program {
  /** What its executable may be called. */
  names: string[];
  /** The Debian packages that may hold it, tried in order. */
  packages: string[];
}

const CACHE = fileURLToPath(new URL('../../../.cache/debian', import.meta.url));
/** Folders that a package's executables read from a path that no flag can change. */
const FIXED_FOLDERS: Record<string, string> = { 'prometheus-alertmanager': '/usr/share/prometheus/alertmanager' };
const exec = promisify(execFile);

const findIn = (folders: string[], names: string[]) =>
  folders.flatMap((folder) => names.map((name) => join(folder, name))).find(existsSync);

const onPath = (names: string[]) => findIn((process.env.PATH ?? '').split(delimiter), names);

async function download(name: string, cwd: string) {
  try {
    await exec('apt-get', ['download', name], { cwd });
  } catch {
    // The system's package lists are missing or stale, and only root may refresh those.
    await mkdir(join(cwd, 'lists/partial'), { recursive: true });
    const privateLists = ['-o', `Dir::State::Lists=${join(cwd, 'lists')}`, '-o', `Dir::Cache=${cwd}`];
    await exec('apt-get', [...privateLists, 'update'], { cwd });
    await exec('apt-get', [...privateLists, 'download', name], { cwd });
  }
  const archive = (await readdir(cwd)).find((file) => file.endsWith('.deb'));
  if (!archive) throw new Error(`apt-get downloaded nothing for ${name}`);
  return join(cwd, archive);
}

/** Rewrites `folder` in our copy's executables as a relative path of the same length, so that no offset moves. */
async function makeRelative(folder: string, root: string) {
  const relative = folder.replace('/usr/', 'usr//');
  for (const name of await readdir(join(root, 'usr/bin'))) {
    const path = join(root, 'usr/bin', name);
    await writeFile(path, (await readFile(path, 'latin1')).replaceAll(folder, relative), 'latin1');
  }
}

/** The folder that holds a package's files, without its dependencies. */
async function unpack(name: string) {
  const root = join(CACHE, name);
  if (existsSync(root)) return root;
  await mkdir(CACHE, { recursive: true });
  const work = await mkdtemp(`${root}.part-`);
  try {
    await exec('dpkg', ['-x', await download(name, work), join(work, 'root')]);
    if (FIXED_FOLDERS[name]) await makeRelative(FIXED_FOLDERS[name], join(work, 'root'));
    // Workers may race. The rename is atomic, so the loser finds a whole copy in place.
    await rename(join(work, 'root'), root).catch((error) => {
      if (!existsSync(root)) throw error;
    });
  } finally {
    await rm(work, { recursive: true, force: true });
  }
  return root;
}

/** The executable, and its package's `root` if it was unpacked. Link `root/usr` into its working folder. */
export async function obtain({ names, packages }: Program): Promise<{ path: string; root?: string }> {
  const installed = onPath(names);
  if (installed) return { path: installed };
  const missing = `The tests need ${names[0]}, which is not on PATH. Install it, or start a Docker engine.`;
  for (const name of onPath(['apt-get']) ? packages : []) {
    const root = await unpack(name).catch((cause) => {
      throw new Error(`${missing} Unpacking the Debian package ${name} failed: ${cause.message}`, { cause });
    });
    const path = findIn([join(root, 'usr/bin')], names);
    if (path) return { path, root };
  }
  throw new Error(missing);
}
