/** For `test.runIf`: returns whether this host has something that tests need, and says so when it does not. */
export function hostHas(what: string, isThere: boolean) {
  if (!isThere) process.stderr.write(`Skipping the tests that need ${what}: this host lacks it.\n`);
  return isThere;
}
