import { readFileSync } from 'node:fs';
import { reasonOf, UserError } from '../base/errors.ts';
import { decodeText } from '../base/text.ts';

export const SCOPES = ['scrape', 'report', 'read', 'manage'] as const;
export type Scope = (typeof SCOPES)[number];

/** Reads a secret from a file, however an editor or a shell saved it. No message quotes it. */
export function readToken(file: string): string {
  let token: string;
  try {
    token = decodeText(readFileSync(file)).trim();
  } catch (error) {
    throw new UserError(`${file}: cannot read the token file: ${reasonOf(error)}.`);
  }
  if (!/^[\x20-\x7e]{1,4096}$/.test(token)) {
    throw new UserError(`${file}: expected a token, as one line of ASCII, and nothing else.`);
  }
  return token;
}
