/** Makes an object from the values at the places of its keys. */
export type ObjectMaker = (values: readonly unknown[]) => Record<string, unknown>;

/**
 * An object literal is made several times faster than an object whose keys are set one by one, and all that it makes
 * have one shape, which keeps their readers fast. `keys` are names from our own code, never from an input.
 */
export function objectMaker(keys: readonly string[]): ObjectMaker {
  const members = keys.map((key, i) => `${JSON.stringify(key)}: values[${i}]`);
  try {
    return new Function('values', `return {${members}};`) as ObjectMaker;
  } catch {
    // Node was told to compile no code from strings.
    return (values) => Object.fromEntries(keys.map((key, i) => [key, values[i]]));
  }
}
