import { getBOMEncoding } from '@exodus/bytes/encoding-lite.js';

export type Encoding = 'utf-8' | 'utf-16le' | 'utf-16be';

/** The cause to give for text with a NUL in it, which is what UTF-16 without a byte order mark reads as. */
export const HOLDS_NUL = 'holds NUL bytes. Use UTF-8, or UTF-16 with a byte order mark';

/** What the byte order mark says. Without one, UTF-8. */
export function encodingOf(bytes: Uint8Array): Encoding {
  return getBOMEncoding(bytes) ?? 'utf-8';
}

/** Drops the byte order mark. */
export function decodeText(bytes: Uint8Array): string {
  return new TextDecoder(encodingOf(bytes)).decode(bytes);
}

/** By code unit, which is the same in every locale. */
export function compareText(a: string, b: string): number {
  return a < b ? -1 : a > b ? 1 : 0;
}
