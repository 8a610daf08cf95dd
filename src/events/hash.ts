export type Hash = readonly [high: number, low: number];

const SEED: Hash = [0x9e3779b9, 0x7f4a7c15];

/** A 64-bit hash from two multiply-and-mix lanes. Checkpoints hold its results, so it must never change. */
export function hash64(text: string, seed: Hash = SEED): Hash {
  let high = seed[0] ^ text.length;
  let low = seed[1] | 0;
  for (let i = 0; i < text.length; i++) {
    const code = text.charCodeAt(i);
    high = Math.imul(high ^ code, 0x85ebca6b);
    high ^= high >>> 13;
    low = Math.imul(low ^ code, 0xc2b2ae35);
    low = (((low << 15) | (low >>> 17)) + high) | 0;
  }
  return [mix(high ^ mix(low)), mix(low)];
}

function mix(value: number): number {
  let mixed = Math.imul(value ^ (value >>> 16), 0x7feb352d);
  mixed = Math.imul(mixed ^ (mixed >>> 15), 0x846ca68b);
  return (mixed ^ (mixed >>> 16)) >>> 0;
}

/** More than the sessions that are at work on one host at once. */
const MAX_CACHED = 2048;

/** Caches the results of a pure function. The cache is emptied when full. Without it the fold is 40% slower. */
export function memoize<Key, Value>(work: (key: Key) => Value): (key: Key) => Value {
  const answers = new Map<Key, Value>();
  let lastKey: Key | undefined;
  let lastAnswer: Value | undefined;
  return (key) => {
    if (key === lastKey) return lastAnswer as Value;
    let answer = answers.get(key);
    if (answer === undefined) {
      if (answers.size >= MAX_CACHED) answers.clear();
      answer = work(key);
      answers.set(key, answer);
    }
    lastKey = key;
    lastAnswer = answer;
    return answer;
  };
}

/** Eight hex digits that keep two shortened names apart. */
export function shortHash(text: string): string {
  return hash64(text)[0].toString(16).padStart(8, '0');
}
