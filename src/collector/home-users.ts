// Which user a file or post is from, on a host that has `homes`. That is known from where it lies and who owns it, so
// whatever user it names itself is dropped: otherwise anyone could send their pages and their bill to somebody else.
import { statSync } from 'node:fs';
import { basename, resolve } from 'node:path';
import picomatch from 'picomatch';
import { attempt } from '../base/errors.ts';
import { withSlashes } from '../base/paths.ts';
import type { AgentEvent, DecodedEvent } from '../events/event.ts';
import { expandGlob } from '../ingest/files/roots.ts';
import { OWN_UID } from '../probes/process/peer.ts';

const uidOf = (folder: string): number | undefined => attempt(() => statSync(folder).uid);

export class HomeUsers {
  /** For each pattern, a test of each of its steps. The shortest is first, since a user can make folders in a home. */
  private readonly steps: ((name: string) => boolean)[][];
  private readonly homeByUid = new Map<number, string>();

  constructor(private readonly patterns: readonly string[]) {
    const testOf = (step: string): ((name: string) => boolean) => {
      const matches = step === '' ? undefined : picomatch(step);
      return (name) => name === step || matches?.(name) === true;
    };
    this.steps = patterns
      .map((pattern) => withSlashes(pattern).split('/').map(testOf))
      .sort((a, b) => a.length - b.length);
  }

  /** Undefined for a sender who may name any user, and empty for another user of the host who has no home. */
  nameOf(path: string | undefined, uid: number | undefined): string | undefined {
    if (this.patterns.length === 0) return undefined;
    const around = path === undefined ? undefined : this.homeAround(path);
    if (uid === undefined || uid === 0 || uid === OWN_UID) return around && basename(around);
    // A link in one home can lead to another user's files.
    return basename(around && uidOf(around) === uid ? around : (this.homeOf(uid) ?? around ?? ''));
  }

  mark(events: readonly DecodedEvent[], path: string | undefined, uid: number | undefined): void {
    const name = events.length === 0 ? undefined : this.nameOf(path, uid);
    if (name === undefined) return;
    for (const event of events) {
      (event as AgentEvent).homeUser = name;
      if (event.type === 'session_started' || event.type === 'session_info') event.user = undefined;
    }
  }

  private homeAround(path: string): string | undefined {
    const names = withSlashes(resolve(path)).split('/');
    const steps = this.steps.find((tests) => tests.every((test, i) => i < names.length && test(names[i] as string)));
    return steps && names.slice(0, steps.length).join('/');
  }

  /** Only a home that was found is remembered, since a new user may be given one at any time. */
  private homeOf(uid: number): string | undefined {
    if (!this.homeByUid.has(uid)) {
      const owned = this.patterns.flatMap(expandGlob).find((home) => uidOf(home) === uid);
      if (owned) this.homeByUid.set(uid, this.homeAround(owned) ?? owned);
    }
    return this.homeByUid.get(uid);
  }
}
