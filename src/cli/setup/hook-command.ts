// The POSIX shell commands that go into an agent's settings. A person may add to one, so ours is found within the
// text, and only that part is ever changed.

/** How our commands are told from the user's, wherever this package was installed when they were written. */
const MARK = ' # agent-state-metrics';
/** Stays silent and succeeds even after this package or its Node has been removed. */
const SILENT = ' >/dev/null 2>&1 || true';
/** The dot keeps the input's last newline, which the shell would strip. */
const KEEP_INPUT = 'asm_input=$(cat; echo .)\n';
// biome-ignore lint/suspicious/noTemplateCurlyInString: the shell expands it.
const PIPE_INPUT = 'printf %s "${asm_input%.}" | {';
const BEFORE_COPY = `${KEEP_INPUT}${PIPE_INPUT} `;
const AFTER_COPY = `\n} >/dev/null 2>&1 &\n${PIPE_INPUT}\n`;
const END = '\n}';

const WORD = String.raw`(?:'[^']*'|"[^"]*"|\\'|[\w@%+:,./~$-])+`;
const FLAG = `--(url|token-file)[ =](${WORD})`;
const FORWARDER = new RegExp(
  String.raw`(?<=^|[\s;&|(])(?!-)(${WORD} ${WORD})(?<=\.js['"]?) hook [\w-]+((?: ${FLAG})*) >/dev/null 2>&1 \|\| true`,
);

/** The parts of our command, each as shell text. */
export interface Forwarder {
  /** Node and this package's script. */
  program: string;
  agent: string;
  url?: string;
  tokenFile?: string;
}

export function quote(word: string): string {
  return /^[\w@%+:,./-]+$/.test(word) ? word : `'${word.replaceAll("'", `'\\''`)}'`;
}

/** The words of a command, without their quotes. */
export function wordsOf(command: string): string[] {
  const words = command.match(/(?:'[^']*'|\\'|[^\s'])+/g) ?? [];
  return words.map((word) => word.replace(/'([^']*)'|\\(')/g, '$1$2'));
}

function textOf({ program, agent, url, tokenFile }: Forwarder): string {
  return `${program} hook ${agent}${url ? ` --url ${url}` : ''}${tokenFile ? ` --token-file ${tokenFile}` : ''}${SILENT}`;
}

export const commandOf = (forwarder: Forwarder): string => textOf(forwarder) + MARK;

export function isOurs(command: unknown): command is string {
  return (
    typeof command === 'string' && (FORWARDER.test(command) || (command.includes(MARK) && /\shook\s/.test(command)))
  );
}

/** Undefined if there is none, or it has been edited past recognition. */
export function forwarderIn(command: string): Omit<Forwarder, 'agent'> | undefined {
  const [, program, flags = ''] = FORWARDER.exec(command) ?? [];
  const values = new Map([...flags.matchAll(new RegExp(FLAG, 'g'))].map(([, name, value]) => [name, value]));
  return program ? { program, url: values.get('url'), tokenFile: values.get('token-file') } : undefined;
}

export function withForwarder(command: string, forwarder: Forwarder): string {
  return command.replace(FORWARDER, () => textOf(forwarder));
}

/** Gives the same input to both. Ours runs in the background, so the output and exit code are the user's own. */
export function alongside(ours: string, theirs: string): string {
  return `${BEFORE_COPY}${ours}${AFTER_COPY}${theirs}${END}`;
}

const ENDS_COMMAND = /(?:^|[;&\n])[ \t]*$/;

/** `rest` is the user's status line, the closing brace, and anything that was added after that. */
function unwrapped(before: string, rest: string): string | undefined {
  const end = rest.lastIndexOf(END);
  if (end < 0 || !ENDS_COMMAND.test(before)) return undefined;
  const [theirs, after] = [rest.slice(0, end), rest.slice(end + END.length)];
  const needsBraces = (before + after).trim() !== '' && /[;&|#\n]/.test(theirs);
  return needsBraces ? `${before}{\n${rest}` : before + theirs + after;
}

/** The user's own part of a command: empty if it has none, and undefined if it depends on ours, as a pipe into it does. */
export function withoutOurs(command: string): string | undefined {
  const found = FORWARDER.exec(command);
  if (!found) return isOurs(command) ? undefined : command;
  const before = command.slice(0, found.index);
  const after = command.slice(found.index + found[0].length).replace(new RegExp(`${MARK}[ \t]*$`, 'm'), '');
  if (before.endsWith(BEFORE_COPY) && after.startsWith(AFTER_COPY)) {
    return unwrapped(before.slice(0, -BEFORE_COPY.length), after.slice(AFTER_COPY.length));
  }
  if (!ENDS_COMMAND.test(before) || !/^[ \t]*(?:$|[;\n]|&&)/.test(after) || after.includes(MARK)) return undefined;
  if (before.trim() === '') return after.replace(/^\s*(?:;|&&)?\s*/, '');
  // Its `|| true` covers the commands that lead up to it too.
  if (/&&\s*$/.test(before)) return `${before.replace(/\s*&&\s*$/, '')} || true${after}`;
  // Between other commands it may be the whole body of an `if`.
  return after.trim() === '' ? before.replace(/;?\s*$/, '') : `${before}true${after}`;
}
