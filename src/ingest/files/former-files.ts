// The files that an earlier run knew. They may have been rotated or deleted since, or dropped from the config.
import { relative, sep } from 'node:path';
import { attempt } from '../../base/errors.ts';
import { statIfThere, withSlashes } from '../../base/paths.ts';
import type { Root } from './finder.ts';
import { livePath } from './names.ts';
import { RoundRobin } from './round-robin.ts';

function covers(root: Root, path: string): boolean {
  return path.startsWith(root.folder + sep) && root.accepts(withSlashes(relative(root.folder, path)));
}

export class FormerFiles {
  /** Paths that lie under no root. They are watched only so that a deleted one is forgotten. */
  private readonly unfollowed = new Set<string>();
  private readonly turns = new RoundRobin(this.unfollowed);

  /** The root under which to follow a path. With none, it is watched here. */
  place(path: string, roots: readonly Root[]): Root | undefined {
    const root = roots.find((each) => covers(each, path) || covers(each, livePath(path)));
    if (!root) this.unfollowed.add(path);
    return root;
  }

  /** Looks at this share of the unfollowed paths, and gives up those that have gone. */
  takeDeleted(share: number): string[] {
    const deleted = [...this.turns.next(share)].filter((path) => attempt(() => statIfThere(path) === undefined));
    for (const path of deleted) this.unfollowed.delete(path);
    return deleted;
  }
}
