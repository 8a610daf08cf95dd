// Where in its folder a rotated file may have gone.

import { readdirSync, statSync } from 'node:fs';
import { dirname, join } from 'node:path';
import { attempt } from '../../base/errors.ts';
import { inodeAt, stemOf } from './fingerprint.ts';

const MAX_SIBLINGS = 1000;

interface Listing {
  changed: number;
  byStem: Map<string, string[]>;
  /** Only the files that nobody follows. */
  byInode: Map<string | undefined, string>;
}

export class Siblings {
  /** Kept for one turn of the event loop, so that deleting thousands of files costs one listing. */
  private readonly listings = new Map<string, Listing>();

  constructor(private readonly isFollowed: (path: string) => boolean) {}

  /** The files beside `path` that share its stem or have the given inode. */
  of(path: string, inode: string | undefined): string[] {
    const listing = attempt(() => this.listingOf(dirname(path)));
    const renamed = listing?.byInode.get(inode);
    const sameStem = listing?.byStem.get(stemOf(path)) ?? [];
    return (renamed ? [renamed, ...sameStem] : sameStem).filter((other) => other !== path);
  }

  private listingOf(folder: string): Listing {
    const changed = statSync(folder).ctimeMs;
    const known = this.listings.get(folder);
    if (known?.changed === changed) return known;
    const listing: Listing = { changed, byStem: new Map(), byInode: new Map() };
    for (const name of readdirSync(folder)) {
      const path = join(folder, name);
      const sameStem = listing.byStem.get(stemOf(name)) ?? [];
      if (sameStem.length < MAX_SIBLINGS) sameStem.push(path);
      listing.byStem.set(stemOf(name), sameStem);
      if (listing.byInode.size < MAX_SIBLINGS && !this.isFollowed(path)) listing.byInode.set(inodeAt(path), path);
    }
    if (this.listings.size === 0) queueMicrotask(() => this.listings.clear());
    this.listings.set(folder, listing);
    return listing;
  }
}
