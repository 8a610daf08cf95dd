// The POSIX shell commands that go into an agent's settings.

/** How our commands are told from the user's, wherever this package was installed when they were written. */
const MARK = ' # agent-state-metrics';
/** The dot keeps the input's last newline, which the shell would strip. */
const KEEP_INPUT = 'asm_input=$(cat; echo .)\n';
// biome-ignore lint/suspicious/noTemplateCurlyInString: the shell expands it.
const PIPE_INPUT = 'printf %s "${asm_input%.}" | {';
const BETWEEN = `${MARK}\n} >/dev/null 2>&1 &\n${PIPE_INPUT}\n`;
const END = '\n}';

function quote(word: string): string {
  return /^[\w@%+:,./-]+$/.test(word) ? word : `'${word.replaceAll("'", `'\\''`)}'`;
}

/** Stays silent and succeeds even after this package or its Node has been removed. */
export function hookCommand(words: string[]): string {
  return `${words.map(quote).join(' ')} >/dev/null 2>&1 || true${MARK}`;
}

/** The words that `hookCommand` was given, and then its redirections. */
export function wordsOf(command: string): string[] {
  const words = command.match(/(?:'[^']*'|\\'|[^\s'])+/g) ?? [];
  return words.map((word) => word.replace(/'([^']*)'|\\(')/g, '$1$2'));
}

export function isOurs(command: unknown): boolean {
  return typeof command === 'string' && command.endsWith(MARK);
}

/** Gives the same input to both. Ours runs in the background, so the output and exit code are the user's own. */
export function alongside(ours: string, theirs: string): string {
  return `${KEEP_INPUT}${PIPE_INPUT} ${ours.slice(0, -MARK.length)}${BETWEEN}${theirs}${END}`;
}

/** The user's own part of a command, if it has one. */
export function withoutOurs(command: string): string | undefined {
  const between = command.indexOf(BETWEEN);
  if (command.startsWith(KEEP_INPUT) && between >= 0 && command.endsWith(END)) {
    return command.slice(between + BETWEEN.length, -END.length);
  }
  return isOurs(command) ? undefined : command;
}
