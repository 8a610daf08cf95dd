import { readdirSync, realpathSync } from 'node:fs';
import { join, parse, sep } from 'node:path';
import picomatch from 'picomatch';

function matchesIn(folder: string, pattern: string): string[] {
  if (!picomatch.scan(pattern).isGlob) return [join(folder, pattern)];
  const matches = picomatch(pattern);
  try {
    return readdirSync(folder).flatMap((name) => (name === pattern || matches(name) ? join(folder, name) : []));
  } catch {
    // A file, or a folder that is missing or closed to us, holds no homes.
    return [];
  }
}

function expand(pattern: string): string[] {
  const { root } = parse(pattern);
  const steps = pattern.slice(root.length).split(sep);
  return steps.reduce((folders, step) => folders.flatMap((folder) => matchesIn(folder, step)), [root]);
}

function realPath(path: string): string {
  try {
    return realpathSync(path);
  } catch {
    return path;
  }
}

/** The homes that absolute paths and globs name, each once however it is linked, and without the collector's own. */
export function otherHomes(patterns: string[], userHome: string): string[] {
  const byRealPath = new Map(patterns.flatMap(expand).map((home) => [realPath(home), home]));
  byRealPath.delete(realPath(userHome));
  return [...byRealPath.values()];
}
