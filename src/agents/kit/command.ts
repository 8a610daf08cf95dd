// Command lines, for the agents' process matchers.

const RUNTIME = /(?:^|\/)(?:node(?:js)?|bun|deno)[\d.]*$/;

/** The arguments of `program`, whether it is run itself or as a script of Node or the like. Undefined for another. */
export function argumentsOf(command: readonly string[], program: RegExp): string[] | undefined {
  const at = RUNTIME.test(command[0] ?? '') ? command.findIndex((word, i) => i > 0 && !word.startsWith('-')) : 0;
  return program.test(command[at] ?? '') ? command.slice(at + 1) : undefined;
}
