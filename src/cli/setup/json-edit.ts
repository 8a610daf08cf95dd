// Changes one value in JSON text, and leaves every other character. The library's own `modify` lays out the
// neighbouring lines anew, and drops the comments beside what it removes.
import jsonc from 'jsonc-parser';

export interface Edit {
  /** All but the last step must exist. An index past the end of a list appends. */
  path: jsonc.JSONPath;
  /** Undefined removes it. */
  value?: unknown;
}

const endOf = (node: jsonc.Node): number => node.offset + node.length;
const splice = (text: string, from: number, to: number, content = ''): string =>
  text.slice(0, from) + content + text.slice(to);
/** Where the white space that leads up to `offset` starts. */
const spaceBefore = (text: string, offset: number): number => text.slice(0, offset).trimEnd().length;
const lineEndOf = (text: string): string => (text.includes('\r\n') ? '\r\n' : '\n');

function indentAt(text: string, offset: number): string {
  return /^[ \t]*/.exec(text.slice(text.lastIndexOf('\n', offset) + 1))?.[0] ?? '';
}

/** A list's item or an object's property. Of a repeated key it is the last, which is the one that counts. */
function memberOf({ type, children }: jsonc.Node, step: jsonc.Segment): jsonc.Node | undefined {
  return type === 'array' ? children?.[Number(step)] : children?.findLast((each) => each.children?.[0]?.value === step);
}

const valueIn = (member: jsonc.Node | undefined): jsonc.Node | undefined =>
  member?.type === 'property' ? member.children?.[1] : member;

export function nodeAt(text: string, path: jsonc.JSONPath): jsonc.Node | undefined {
  return path.reduce((node, step) => node && valueIn(memberOf(node, step)), jsonc.parseTree(text));
}

function append(text: string, parent: jsonc.Node, step: jsonc.Segment, value: unknown): string {
  const last = parent.children?.at(-1);
  const at = spaceBefore(text, endOf(parent) - 1);
  const space = text.slice(at, endOf(parent) - 1);
  const key = parent.type === 'object' ? `${JSON.stringify(step)}: ` : '';
  if (last && !space.includes('\n')) {
    return splice(text, endOf(last), endOf(last), `, ${key}${JSON.stringify(value)}`);
  }
  const unit = /^[ \t]+(?=")/m.exec(text)?.[0] ?? '  ';
  const newLine = lineEndOf(text) + indentAt(text, space.includes('\n') ? endOf(parent) - 1 : parent.offset);
  const member = `\n${key}${JSON.stringify(value, null, unit)}`.replaceAll('\n', newLine + unit);
  const added = splice(text, at, at, space.includes('\n') ? member : member + newLine);
  return last ? splice(added, endOf(last), endOf(last), ',') : added;
}

function commentsIn(text: string): { offset: number; end: number }[] {
  const comments: { offset: number; end: number }[] = [];
  jsonc.visit(text, { onComment: (offset, length) => void comments.push({ offset, end: offset + length }) });
  return comments;
}

/** The comments within the member stay, each on a line of its own. */
function remove(text: string, parent: jsonc.Node, member: jsonc.Node): string {
  const members = parent.children ?? [];
  const previous = members[members.indexOf(member) - 1];
  const comments = commentsIn(text);
  const kept = comments
    .filter(({ offset }) => offset > member.offset && offset < endOf(member))
    .map(({ offset, end }) => lineEndOf(text) + indentAt(text, member.offset) + text.slice(offset, end));
  const scanner = jsonc.createScanner(text, true);
  scanner.setPosition(endOf(previous ?? member));
  scanner.scan();
  const comma = members.length > 1 ? scanner.getTokenOffset() : undefined;
  // A comma that follows is dropped first, and one that precedes last, so that the offsets hold.
  const isCommaAfter = comma !== undefined && !previous;
  const whole = isCommaAfter ? splice(text, comma, comma + 1) : text;
  const from = spaceBefore(text, member.offset);
  const [head, tail] = [whole.slice(0, from) + kept.join(''), whole.slice(endOf(member))];
  // What follows must not become part of a line comment.
  const mayEndInComment =
    kept.length > 0 || comments.some(({ offset, end }) => offset < from && end >= from && text[offset + 1] === '/');
  const gap = mayEndInComment && !/^[ \t]*\r?\n/.test(tail) ? lineEndOf(text) : '';
  const isEmptied = members.length === 1 && head.length === parent.offset + 1 && /^\s*[\]}]/.test(tail);
  const removed = head + gap + (isEmptied ? tail.trimStart() : tail);
  return comma === undefined || isCommaAfter ? removed : splice(removed, comma, comma + 1);
}

export function applyEdit(text: string, { path, value }: Edit): string {
  const parent = nodeAt(text, path.slice(0, -1));
  const step = path.at(-1);
  if (!parent || step === undefined) throw new Error(`no place for ${path.join('.')}`);
  const member = memberOf(parent, step);
  if (value === undefined) return member ? remove(text, parent, member) : text;
  const old = valueIn(member);
  if (!old) return append(text, parent, step, value);
  return splice(text, old.offset, endOf(old), JSON.stringify(value));
}
