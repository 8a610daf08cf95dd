// Where in its folder a rotated file may have gone.

import { readdirSync, statSync } from 'node:fs';
import { dirname, join } from 'node:path';
import { attempt } from '../../base/errors.ts';
import { inodeAt } from './fingerprint.ts';
import { logNameOf } from './names.ts';

const MAX_SIBLINGS = 1000;

interface Listing {
  changed: number;
  byName: Map<string, string[]>;
  /** Only the files that nobody follows. It takes a look at each, so it is made when it is first needed. */
  byInode?: Map<string | undefined, string>;
}

export class Siblings {
  /** Kept for one turn of the event loop, so that deleting thousands of files costs one listing. */
  private readonly listings = new Map<string, Listing>();

  constructor(private readonly isFollowed: (path: string) => boolean) {}

  /** The files beside `path` that share its log's name or have the given inode. */
  of(path: string, inode?: string): string[] {
    const listing = attempt(() => this.listingOf(dirname(path)));
    const renamed = listing && inode && this.inodesOf(listing).get(inode);
    const sameName = listing?.byName.get(logNameOf(path)) ?? [];
    return (renamed ? [renamed, ...sameName] : sameName).filter((other) => other !== path);
  }

  private inodesOf(listing: Listing): Map<string | undefined, string> {
    if (!listing.byInode) {
      const paths = [...listing.byName.values()].flat().filter((path) => !this.isFollowed(path));
      listing.byInode = new Map(paths.slice(0, MAX_SIBLINGS).map((path) => [inodeAt(path), path]));
    }
    return listing.byInode;
  }

  private listingOf(folder: string): Listing {
    const changed = statSync(folder).ctimeMs;
    const known = this.listings.get(folder);
    if (known?.changed === changed) return known;
    const listing: Listing = { changed, byName: new Map() };
    for (const name of readdirSync(folder)) {
      const sameName = listing.byName.get(logNameOf(name)) ?? [];
      if (sameName.length < MAX_SIBLINGS) sameName.push(join(folder, name));
      listing.byName.set(logNameOf(name), sameName);
    }
    if (this.listings.size === 0) queueMicrotask(() => this.listings.clear());
    this.listings.set(folder, listing);
    return listing;
  }
}
