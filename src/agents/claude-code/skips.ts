// Transcript rows that no metric needs, told from their first bytes. Matching is anchored at the start of the line and
// walks only top-level keys, so no text or nested field can pass for one. Any other layout is left to the parser.

export const IGNORED_TYPES: ReadonlySet<unknown> = new Set([
  'api-request-blob',
  'api-request-route',
  'api-request-shape',
  'agent-color',
  'agent-name',
  'agent-setting',
  'ai-title',
  'atis-latch',
  'custom-title',
  'declined-call',
  'file-history-snapshot',
  'last-prompt',
  'mode',
  'permission-mode',
  'progress',
  'queue-operation',
  'summary',
  'tag',
  'tools-used',
]);
export const USED_ATTACHMENTS: ReadonlySet<unknown> = new Set(['model', 'queued_command']);

const QUOTE = 0x22;
const COMMA = 0x2c;
const BACKSLASH = 0x5c;
const OPEN_BRACE = 0x7b;
const CLOSE_BRACE = 0x7d;
const OPEN_BRACKET = 0x5b;
const NO_MATCH = -1;

const closedNames = (names: ReadonlySet<unknown>): Buffer[] => [...names].map((name) => Buffer.from(`${name}"`));
const IGNORED_TYPE_NAMES = closedNames(IGNORED_TYPES);
const USED_ATTACHMENT_NAMES = closedNames(USED_ATTACHMENTS);
const TYPE = Buffer.from('"type":"');
const ATTACHMENT = Buffer.from('"attachment":{"type":"');
const LEADING_KEYS = ['parentUuid', 'isSidechain', 'agentId'].map((key) => Buffer.from(`"${key}":`));

function hasAt(line: Buffer, at: number, literal: Buffer): boolean {
  for (let index = 0; index < literal.length; index++) if (line[at + index] !== literal[index]) return false;
  return true;
}

function hasAnyAt(line: Buffer, at: number, literals: Buffer[]): boolean {
  for (const literal of literals) if (hasAt(line, at, literal)) return true;
  return false;
}

/** The offset after the closing quote of a string that has no escapes. */
function afterString(line: Buffer, from: number): number {
  for (let at = from; at < line.length && line[at] !== BACKSLASH; at++) if (line[at] === QUOTE) return at + 1;
  return NO_MATCH;
}

/** The offset after a plain string, number, boolean or null and its comma. */
function afterScalar(line: Buffer, from: number): number {
  if (line[from] === QUOTE) {
    const end = afterString(line, from + 1);
    return end !== NO_MATCH && line[end] === COMMA ? end + 1 : NO_MATCH;
  }
  for (let at = from; at < line.length; at++) {
    const byte = line[at];
    if (byte === COMMA) return at + 1;
    if (byte === QUOTE || byte === OPEN_BRACE || byte === OPEN_BRACKET) break;
  }
  return NO_MATCH;
}

export function skipsRow(line: Buffer): boolean {
  // A line that was cut short goes to the parser, which reports it.
  if (line[0] !== OPEN_BRACE || line[line.length - 1] !== CLOSE_BRACE) return false;
  let at = 1;
  for (const key of LEADING_KEYS) {
    if (!hasAt(line, at, key)) continue;
    at = afterScalar(line, at + key.length);
    if (at === NO_MATCH) return false;
  }
  if (hasAt(line, at, TYPE)) return hasAnyAt(line, at + TYPE.length, IGNORED_TYPE_NAMES);
  if (!hasAt(line, at, ATTACHMENT)) return false;
  const name = at + ATTACHMENT.length;
  return afterString(line, name) !== NO_MATCH && !hasAnyAt(line, name, USED_ATTACHMENT_NAMES);
}
