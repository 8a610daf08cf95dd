// Whose agents these are: the values of the `user` and `team` labels.
import * as z from 'zod';

const NOT_A_NAME = { error: "expected a user's name." };

/** Some login names are all digits, which YAML reads as a number. */
export const userName = z
  .union([z.string(), z.int()], NOT_A_NAME)
  .transform((name) => String(name).trim())
  .refine((name) => name !== '', NOT_A_NAME);

export const teams = z
  .record(z.string(), z.array(userName, { error: 'expected a list of users, such as [first, second].' }), {
    error: 'expected team names, each with a list of its users.',
  })
  .superRefine((all, context) => {
    const teamOf = new Map<string, string>();
    for (const [team, users] of Object.entries(all)) {
      if (team.trim() === '') context.addIssue({ code: 'custom', path: [team], message: 'a team needs a name.' });
      for (const [i, user] of users.entries()) {
        const first = teamOf.get(user) ?? team;
        teamOf.set(user, first);
        if (first === team) continue;
        const message = `${JSON.stringify(user)} is already in the team ${JSON.stringify(first)}. A user can be in only one.`;
        context.addIssue({ code: 'custom', path: [team, i], message });
      }
    }
  });
