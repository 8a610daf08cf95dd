import { closeSync, constants, type OpenMode, openSync, type Stats, statSync } from 'node:fs';
import { sep } from 'node:path';

export const OWNER_ONLY = 0o600;

export function withSlashes(path: string): string {
  return process.platform === 'win32' ? path.replaceAll('\\', '/') : path;
}

/** Writes a path below the user's home with `~`. */
export function abbreviate(path: string, userHome: string): string {
  return (path + sep).startsWith(userHome + sep) ? `~${withSlashes(path.slice(userHome.length))}` : path;
}

/** Undefined for a path that leads nowhere. Throws for one that cannot be looked at. */
export function statIfThere(path: string, stat = statSync): Stats | undefined {
  try {
    return stat(path, { throwIfNoEntry: false });
  } catch (error) {
    if ((error as NodeJS.ErrnoException).code === 'ENOTDIR') return undefined;
    throw error;
  }
}

/** `flags` are those of `open`. It closes the file again, whatever `use` does. */
export function withDescriptor<Result>(path: string, flags: OpenMode, use: (fd: number) => Result): Result {
  const fd = openSync(path, flags, OWNER_ONLY);
  try {
    return use(fd);
  } finally {
    closeSync(fd);
  }
}

/** Opens a file for reading. Never blocks, even if a pipe has taken the file's place. */
export function withFile<Result>(path: string, use: (fd: number) => Result): Result {
  return withDescriptor(path, constants.O_RDONLY | (constants.O_NONBLOCK ?? 0), use);
}
