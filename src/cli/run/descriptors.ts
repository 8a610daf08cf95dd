// The descriptors above stderr that `run` was started with, as in `3>out`. Node would keep them from the agent.
import { closeSync, fstatSync, lstatSync, readdirSync, readlinkSync } from 'node:fs';
import { attempt } from '../../base/errors.ts';

function targetsOf(pid: number | 'self'): Map<number, string> {
  const fds = attempt(() => readdirSync(`/proc/${pid}/fd`)) ?? [];
  return new Map(fds.map((fd) => [Number(fd), attempt(() => readlinkSync(`/proc/${pid}/fd/${fd}`)) ?? '']));
}

/** Node's own are its event loops' anonymous inodes, and pipes that no other process holds. */
function listOnLinux(): number[] {
  const targets = targetsOf('self');
  const parents = new Set(targetsOf(process.ppid).values());
  const isNodesPipe = (target: string): boolean => {
    const ends = [...targets].filter(([, other]) => other === target).map(([fd]) => fd);
    const access = (fd: number): number => lstatSync(`/proc/self/fd/${fd}`).mode;
    // The job server of `make` is inherited with both ends too.
    return target.startsWith('pipe:') && new Set(ends.map(access)).size > 1 && !parents.has(target);
  };
  return [...targets].flatMap(([fd, target]) =>
    target === '' || target.startsWith('anon_inode:') || isNodesPipe(target) ? [] : fd,
  );
}

/** Without /proc, a pipe cannot be told from Node's own unless it is a copy of a standard stream. */
function listElsewhere(): number[] {
  const statOf = (fd: number) => attempt(() => fstatSync(fd));
  const standard = [0, 1, 2].map((fd) => statOf(fd)?.ino);
  return (attempt(() => readdirSync('/dev/fd')) ?? []).map(Number).filter((fd) => {
    const stats = statOf(fd);
    if (stats?.isFIFO()) return stats.ino !== 0 && standard.includes(stats.ino);
    return stats?.isFile() || stats?.isDirectory() || stats?.isCharacterDevice() || stats?.isSocket();
  });
}

/** Listed on loading, which main.ts does before anything opens a descriptor of ours. */
const INHERITED = (process.platform === 'linux' ? listOnLinux() : listElsewhere()).filter((fd) => fd > 2);

/** The entries of a child's `stdio` that follow stderr. */
export function extraStdio(): (number | 'ignore')[] {
  const length = Math.max(2, ...INHERITED) - 2;
  return Array.from({ length }, (_, index) => (INHERITED.includes(index + 3) ? index + 3 : 'ignore'));
}

/** Once the agent has them, so that its closing one is seen at the other end. */
export function closeInheritedPipes(): void {
  for (const fd of INHERITED) attempt(() => fstatSync(fd).isFIFO() && closeSync(fd));
}
