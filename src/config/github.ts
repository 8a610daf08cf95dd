import * as z from 'zod';
import { duration, httpUrl, list, pathFrom, section } from './values.ts';

/** `owner/name`. It goes into request paths, so neither half may be dots alone. */
export const REPOSITORY = /^\w[\w.-]*\/(?!\.+$)[\w.-]+$/;

const plainUrl = httpUrl
  .regex(/^[^@?#]+$/, 'expected an address with no credentials or query, such as https://github.example.com.')
  .transform((url) => url.replace(/\/+$/, ''));

const repository = z.string({ error: 'expected OWNER/NAME, such as acme/app.' }).regex(REPOSITORY);

export function githubFrom(folder: string) {
  return section({
    url: plainUrl
      .prefault('https://github.com')
      .describe("GitHub's web address. Pull requests and git remotes on any other host are ignored."),
    api_url: plainUrl.optional().describe('The base of the REST API, if it is not the usual one for `url`.'),
    token_file: pathFrom(folder)
      .optional()
      .describe('A file with the token. Without it, the token comes from the environment, else from `gh`.'),
    repositories: list(repository).describe('Repositories, as `OWNER/NAME`, whose CI is always watched.'),
    poll_interval: duration
      .refine((ms) => ms >= 100, 'expected a duration of at least 100ms, such as 2m.')
      .prefault('2m')
      .describe('How often GitHub is asked while something is watched.'),
    allowance_share: z
      .number({ error: 'expected a ratio above 0 and up to 1, such as 0.1.' })
      .gt(0)
      .max(1)
      .default(0.1)
      .describe("The most of the token's hourly allowance that this collector uses."),
  });
}

export type GitHubConfig = z.output<ReturnType<typeof githubFrom>>;
