// Whose a session is. The config's part is looked up at each use, so a reload applies to sessions that already exist.
import { labelValue } from './labels.ts';
import type { Session } from './session.ts';

/** The values of the `user` and `team` labels. What is not known is left off the end. */
export type Owner = readonly [] | readonly [user: string] | readonly [user: string, team: string];

export class Owners {
  private readonly defaultUser?: string;
  private readonly teamByUser: ReadonlyMap<string, string>;

  constructor(defaultUser?: string, teams: Readonly<Record<string, readonly string[]>> = {}) {
    this.defaultUser = defaultUser && labelValue(defaultUser);
    this.teamByUser = new Map(
      Object.entries(teams).flatMap(([team, users]) => users.map((user) => [labelValue(user), labelValue(team)])),
    );
  }

  of({ user = this.defaultUser }: Pick<Session, 'user'>): Owner {
    if (!user) return [];
    const team = this.teamByUser.get(user);
    return team === undefined ? [user] : [user, team];
  }
}
