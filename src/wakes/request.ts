// What can be waited for. `wait` checks its flags against this before it contacts anything, and so does the route.

import { isAbsolute } from 'node:path';
import * as z from 'zod';
import { UserError } from '../base/errors.ts';
import { MAX_NAME_LENGTH } from '../events/limits.ts';

const HOUR = 3600;
const NAME = /^[a-zA-Z_]\w*$/;

const text = z.string({ error: 'expected a name' }).min(1).max(MAX_NAME_LENGTH);
const amount = z.number({ error: 'expected a finite number from 0 up' }).min(0).max(1e9);
const whole = z.int({ error: 'expected a whole number from 1 up' }).min(1);
const seconds = (least: number, most: number, range: string) =>
  z
    .number({ error: `expected a duration ${range}` })
    .min(least)
    .max(most);

const caller = {
  timeout_seconds: seconds(0.001, 168 * HOUR, 'above zero and up to 7d').default(1800),
  /** It is abandoned if nobody polls it for this long. */
  lease_seconds: seconds(1, 168 * HOUR, 'from 1s to 7d').optional(),
  session: text.optional(),
  agent: text.optional(),
  /** With no `session`, the one whose process is an ancestor of this. */
  pid: whole.optional(),
  pid_namespace: text.optional(),
};

const requestSchema = z.discriminatedUnion(
  'kind',
  [
    z.strictObject({
      kind: z.literal('load'),
      below: amount.default(8),
      for_seconds: seconds(0, 24 * HOUR, 'up to 24h, such as 5m').default(300),
      ...caller,
    }),
    z.strictObject({
      kind: z.literal('disk'),
      below_gb: amount.default(20),
      path: z.string({ error: 'expected an absolute path' }).max(4096).refine(isAbsolute, 'expected an absolute path'),
      ...caller,
    }),
    z
      .strictObject({
        kind: z.literal('ci'),
        repo: z
          .string({ error: 'expected OWNER/NAME, such as acme/app' })
          .regex(/^[\w-]{1,100}\/(?!\.\.?$)[\w.-]{1,100}$/)
          .optional(),
        pr: whole.optional(),
        run: whole.optional(),
        queued_seconds: seconds(60, 24 * HOUR, 'from 1m to 24h').default(900),
        ...caller,
      })
      .refine(({ pr, run }) => pr === undefined || run === undefined, {
        path: ['run'],
        error: 'give either --pr or --run, not both',
      }),
    z.strictObject({
      kind: z.literal('alert'),
      name: text,
      labels: z
        .record(z.string().regex(NAME), z.string().max(MAX_NAME_LENGTH), { error: 'expected NAME=VALUE' })
        .refine((labels) => Object.keys(labels).length <= 32, 'expected at most 32')
        .default({}),
      ...caller,
    }),
  ],
  { error: 'expected load, disk, ci or alert' },
);

export type WakeRequest = z.output<typeof requestSchema>;

/** A wake that cannot be armed. The message names the cause and the flag. */
export class WakeRefused extends UserError {
  constructor(
    message: string,
    readonly status: 400 | 404 | 409 | 429 | 502 = 400,
  ) {
    super(message);
  }
}

function flagOf(field: string): string {
  if (field === 'kind' || field === 'name') return field;
  return `--${field.replace(/_seconds$|(?<=^label)s$/, '').replaceAll('_', '-')}`;
}

export function parseWakeRequest(input: unknown): WakeRequest {
  const { data, error } = requestSchema.safeParse(input);
  if (data) return data;
  const [issue] = error.issues;
  const field = issue?.path[0];
  throw new WakeRefused(`${field === undefined ? '' : `${flagOf(String(field))}: `}${issue?.message}.`);
}
