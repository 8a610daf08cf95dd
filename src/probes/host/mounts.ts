import { readFile, stat } from 'node:fs/promises';
import { dirname } from 'node:path';

export interface Mount {
  point: string;
  /** The same for every mount of one volume, such as its bind mounts. */
  device: string;
  /** Such as `ext4`. Only the mount table tells. */
  type?: string;
  /** Known not to depend on a network. */
  local: boolean;
}

const LOCAL_TYPES = new Set(['overlay', 'tmpfs', 'zfs']);

/** Linux's mount table, which can be read without touching any mount. Empty on other systems. */
export async function readMounts(): Promise<Mount[]> {
  const table = await readFile('/proc/self/mountinfo', 'utf8').catch(() => '');
  return table.split('\n').flatMap((line) => {
    const [, device, point, type = '', source = ''] = /^\S+ \S+ (\S+) \S+ (\S+) .*? - (\S+) (\S*)/.exec(line) ?? [];
    if (!device || !point) return [];
    return { point: unescapeOctal(point), device, type, local: source.startsWith('/dev/') || LOCAL_TYPES.has(type) };
  });
}

function unescapeOctal(text: string): string {
  return text.replace(/\\([0-7]{3})/g, (_, digits: string) => String.fromCharCode(Number.parseInt(digits, 8)));
}

/** Goes by the path's spelling alone. A later mount hides earlier ones at or below its point. */
export function mountHolding(path: string, mounts: readonly Mount[]): Mount | undefined {
  // The root is not always listed before what is mounted on it.
  return (
    mounts.findLast(({ point }) => path === point || path.startsWith(`${point}/`)) ??
    mounts.findLast(({ point }) => point === '/')
  );
}

/** Without a mount table, the mount point is the highest folder on the same device. */
export async function climbToMount(realPath: string): Promise<Mount> {
  const { dev } = await stat(realPath);
  let point = realPath;
  while (dirname(point) !== point && (await stat(dirname(point))).dev === dev) point = dirname(point);
  return { point, device: String(dev), local: false };
}
