import { shortHash } from '../events/hash.ts';

export const MAX_LABEL_LENGTH = 128;
export const UNKNOWN = 'unknown';
/** Stands for the values that are past a limit. */
export const OTHER = 'other';

const UNPRINTABLE = /[\p{Cc}\p{Cs}\p{Zl}\p{Zp}\p{Bidi_Control}]/gu;

/** Makes a name safe as a label value. A name that had to change gains a hash, so that two never become one. */
export function labelValue(name: string): string {
  if (name.length <= MAX_LABEL_LENGTH && name.search(UNPRINTABLE) < 0) return name;
  return `${name.slice(0, MAX_LABEL_LENGTH - 9).replace(UNPRINTABLE, '_')}~${shortHash(name)}`;
}
