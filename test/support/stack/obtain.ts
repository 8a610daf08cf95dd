// Finds a program that the tests need: on PATH, or else unpacked from a Debian package, which needs no root.
import { execFile } from 'node:child_process';
import { existsSync } from 'node:fs';
import { mkdir, mkdtemp, readdir, readFile, rename, rm, writeFile } from 'node:fs/promises';
import { delimiter, dirname, join } from 'node:path';
import { fileURLToPath } from 'node:url';
import { promisify } from 'node:util';

export interface Program {
  /** What its executable may be called. */
  names: string[];
  /** The Debian packages that may hold it, tried in order. */
  packages: string[];
}

const CACHE = fileURLToPath(new URL('../../../.cache', import.meta.url));
const ALERTMANAGER_FOLDER = '/usr/share/prometheus/alertmanager';
/** Folders that a package's executables read from a path that no flag can change. */
const FIXED_FOLDERS: Record<string, string> = { 'prometheus-alertmanager': ALERTMANAGER_FOLDER };
const exec = promisify(execFile);

const findIn = (folders: string[], names: string[]) =>
  folders.flatMap((folder) => names.map((name) => join(folder, name))).find(existsSync);

const onPath = (names: string[]) => findIn((process.env.PATH ?? '').split(delimiter), names);

/** Fetches package lists into `cwd`, which needs no root, and returns the options with which apt reads them. */
async function privateLists(cwd: string, sources: string[] = []) {
  await mkdir(join(cwd, 'lists/partial'), { recursive: true });
  const options = ['-o', `Dir::State::Lists=${join(cwd, 'lists')}`, '-o', `Dir::Cache=${cwd}`];
  await exec('apt-get', [...sources, ...options, 'update'], { cwd });
  return options;
}

/** With `withDependencies`, also those that this machine lacks. */
async function download(name: string, cwd: string, withDependencies = false) {
  const fetchWith = async (options: string[]) => {
    const apt = (...args: string[]) => exec('apt-get', [...options, ...args], { cwd });
    const plan = withDependencies ? (await apt('--simulate', '--no-install-recommends', 'install', name)).stdout : '';
    await apt('download', ...new Set([name, ...(plan.match(/(?<=^Inst )\S+/gm) ?? [])]));
  };
  try {
    await fetchWith([]);
  } catch {
    // The system's package lists are missing or stale, and only root may refresh those.
    await fetchWith(await privateLists(cwd));
  }
}

/** Rewrites `folder` in our copy's executables as a relative path of the same length, so that no offset moves. */
async function makeRelative(folder: string, root: string, nameEnding = '') {
  const relative = folder.replace('/usr/', 'usr//');
  for (const name of await readdir(join(root, 'usr/bin'))) {
    if (!name.endsWith(nameEnding)) continue;
    const path = join(root, 'usr/bin', name);
    await writeFile(path, (await readFile(path, 'latin1')).replaceAll(folder, relative), 'latin1');
  }
}

/** The folder that holds a package's files. `finish` may change them before any other worker sees them. */
async function unpack(
  name: string,
  { fetch = (cwd: string) => download(name, cwd), finish = async (_root: string) => {} } = {},
) {
  const root = join(CACHE, 'debian', name);
  if (existsSync(root)) return root;
  await mkdir(dirname(root), { recursive: true });
  const work = await mkdtemp(`${root}.part-`);
  const unpacked = join(work, 'root');
  try {
    await fetch(work);
    const archives = (await readdir(work)).filter((file) => file.endsWith('.deb'));
    if (archives.length === 0) throw new Error(`apt-get downloaded nothing for ${name}`);
    for (const archive of archives) await exec('dpkg', ['-x', join(work, archive), unpacked]);
    if (FIXED_FOLDERS[name]) await makeRelative(FIXED_FOLDERS[name], unpacked);
    await finish(unpacked);
    // Workers may race. The rename is atomic, so the loser finds a whole copy in place.
    await rename(unpacked, root).catch((error) => {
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

/** The Debian release that has Prometheus 3, and a VictoriaMetrics that takes OTLP. Its programs run on Debian 12. */
const CURRENT = {
  suite: 'forky',
  packages: ['prometheus', 'promtool', 'prometheus-alertmanager', 'victoria-metrics'],
  keyring: '/usr/share/keyrings/debian-archive-keyring.gpg',
};

/** Uses this machine's own mirror, and leaves the system's apt state alone. */
async function downloadCurrent(cwd: string) {
  const { stdout } = await exec('apt-get', ['update', '--print-uris']);
  const mirror = /^'(\S+\/debian)\/dists\//m.exec(stdout)?.[1];
  if (!mirror) throw new Error("apt's sources name no Debian mirror");
  await writeFile(join(cwd, 'sources.list'), `deb [signed-by=${CURRENT.keyring}] ${mirror} ${CURRENT.suite} main\n`);
  const options = ['-o', `Dir::Etc::SourceList=${join(cwd, 'sources.list')}`, '-o', 'Dir::Etc::SourceParts=-'];
  await exec('apt-get', [...options, ...(await privateLists(cwd, options)), 'download', ...CURRENT.packages], { cwd });
}

/** As `obtain`, for a release newer than Debian 12's. Where there is no apt, the one on PATH is taken to be such. */
export async function obtainCurrent(program: Program): ReturnType<typeof obtain> {
  if (!onPath(['apt-get'])) return obtain(program);
  const finish = (root: string) => makeRelative(ALERTMANAGER_FOLDER, root, 'alertmanager');
  const root = await unpack(CURRENT.suite, { fetch: downloadCurrent, finish }).catch((cause) => {
    const missing = `The tests need a current ${program.names[0]}. Start a Docker engine, or run them on Debian.`;
    throw new Error(`${missing} Unpacking it from Debian ${CURRENT.suite} failed: ${cause.message}`, { cause });
  });
  return { path: findIn([join(root, 'usr/bin')], program.names) as string, root };
}

// Debian's own launcher, and the libraries and fonts, are expected under /usr.
const CHROMIUM_LAUNCHER = `#!/bin/sh
root=$(dirname "$0")
for folder in "$root"/lib/*-linux-gnu* "$root"/usr/lib/*-linux-gnu* "$root"/usr/lib/*-linux-gnu*/pulseaudio; do
  export LD_LIBRARY_PATH="$folder\${LD_LIBRARY_PATH:+:$LD_LIBRARY_PATH}"
done
FONTCONFIG_FILE="$root/fonts.conf" exec "$root/usr/lib/chromium/chromium" "$@"
`;
const FONTS = `<fontconfig><dir prefix="relative">usr/share/fonts</dir><dir>/usr/share/fonts</dir>
<cachedir prefix="xdg">fontconfig</cachedir></fontconfig>`;

/** `$CHROMIUM`, or a browser on PATH, or else Debian's. */
export async function chromiumPath(): Promise<string> {
  const chosen = process.env.CHROMIUM;
  if (chosen && !existsSync(chosen)) throw new Error(`CHROMIUM is set to ${chosen}, which does not exist.`);
  const installed = chosen || onPath(['chromium', 'chromium-browser', 'google-chrome', 'google-chrome-stable']);
  if (installed) return installed;
  const finish = async (root: string) => {
    await writeFile(join(root, 'fonts.conf'), FONTS);
    await writeFile(join(root, 'launch'), CHROMIUM_LAUNCHER, { mode: 0o755 });
  };
  const root = await unpack('chromium', { fetch: (cwd) => download('chromium', cwd, true), finish }).catch((cause) => {
    const missing = 'The tests need Chromium. Put it on PATH, or set CHROMIUM to its executable or to that of Chrome.';
    throw new Error(`${missing} Unpacking the Debian package failed: ${cause.message}`, { cause });
  });
  return join(root, 'launch');
}

/** A program on PATH, or else conda-forge's package of that name where there is micromamba. */
export async function condaProgram(name: string): Promise<string | undefined> {
  const prefix = join(CACHE, 'conda', name);
  const find = () => onPath([name]) ?? findIn([join(prefix, 'bin')], [name]);
  if (!find() && onPath(['micromamba'])) {
    await exec('micromamba', ['create', '-y', '-p', prefix, '-c', 'conda-forge', name]).catch((cause) =>
      console.warn(`micromamba could not install ${name}: ${cause.message}`),
    );
  }
  return find();
}

/** The words that run Compose: an installed one, or else conda-forge's. */
export async function composeCommand(): Promise<string[] | undefined> {
  if (await exec('docker', ['compose', 'version']).catch(() => false)) return ['docker', 'compose'];
  const path = await condaProgram('docker-compose');
  return path ? [path] : undefined;
}
