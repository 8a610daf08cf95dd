// AssemblyScript. It must agree with `hashOfJson` in agents/kit/json.ts, since one call can be read by either.

function mix(hash: u32, word: u32): u32 {
  const product = (hash ^ word) * 0x85ebca6b;
  return product ^ (product >> 15);
}

/** An object's hash is the sum of its members', each from its key's first quote to its value's end. */
export function hashOfJson(start: u32, end: u32): u32 {
  let hash = end - start;
  let at = start;
  for (; at + 4 <= end; at += 4) hash = mix(hash, load<u32>(at));
  for (; at < end; at++) hash = mix(hash, load<u8>(at));
  return mix(hash, 0);
}
