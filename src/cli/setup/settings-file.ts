// Another program's JSON settings. They are written back as they were found: comments, layout, encoding, link, mode and owner.
import fs from 'node:fs';
import { dirname, resolve } from 'node:path';
import jsonc from 'jsonc-parser';
import type { HookSetup } from '../../agents/kit/agent.ts';
import { asObject, type JsonObject } from '../../agents/kit/json.ts';
import { reasonOf, UserError } from '../../base/errors.ts';
import { type Encoding, encodingOf, HOLDS_NUL } from '../../base/text.ts';
import { applyEdit, type Edit, nodeAt } from './json-edit.ts';

const BOM = '\uFEFF';
const UNTOUCHED = 'Nothing was changed.';

export interface SettingsFile {
  path: string;
  encoding: Encoding;
  hasBom: boolean;
  text: string;
  values: JsonObject;
}

function fault(path: string, text: string, offset: number, cause: string): UserError {
  const lines = text.slice(0, offset).split('\n');
  const place = `${path}:${lines.length}:${(lines.at(-1)?.length ?? 0) + 1}`;
  return new UserError(`${place}: ${cause}. ${UNTOUCHED} Correct it and run setup again.`);
}

export function faultAt({ path, text }: SettingsFile, keys: jsonc.JSONPath, cause: string): UserError {
  const offset = nodeAt(text, keys)?.offset ?? 0;
  return fault(path, text, offset, `${keys.join('.')}: ${cause}`);
}

function readText(path: string): Pick<SettingsFile, 'encoding' | 'text'> {
  try {
    const stats = fs.statSync(path, { throwIfNoEntry: false });
    if (stats && !stats.isFile()) throw new Error('it is not a file');
    const bytes = stats ? fs.readFileSync(path) : Buffer.alloc(0);
    const encoding = encodingOf(bytes);
    return { encoding, text: new TextDecoder(encoding, { fatal: true, ignoreBOM: true }).decode(bytes) };
  } catch (error) {
    throw new UserError(`${path}: cannot read it: ${reasonOf(error)}. ${UNTOUCHED}`);
  }
}

export function readSettings(path: string, { allowsComments }: HookSetup): SettingsFile {
  const { encoding, text: whole } = readText(path);
  if (whole.includes('\0')) throw new UserError(`${path} ${HOLDS_NUL}. ${UNTOUCHED}`);
  const hasBom = whole.startsWith(BOM);
  const text = whole.trim() === '' ? '{}\n' : whole.slice(hasBom ? 1 : 0);
  const errors: jsonc.ParseError[] = [];
  const tree = jsonc.parseTree(text, errors, { disallowComments: !allowsComments });
  if (errors[0]) {
    const cause = jsonc.printParseErrorCode(errors[0].error).replace(/\B[A-Z]/g, ' $&');
    throw fault(path, text, errors[0].offset, `not valid JSON (${cause.toLowerCase()})`);
  }
  const values = asObject(JSON.parse(jsonc.stripComments(text)));
  if (!values) throw fault(path, text, 0, 'expected a JSON object');
  // Removing the one that counts would bring the other into force.
  const keys = tree?.children?.map((property) => property.children?.[0]) ?? [];
  const repeat = keys.find((key, index) => keys.findIndex((other) => other?.value === key?.value) < index);
  if (repeat) throw fault(path, text, repeat.offset, 'this key is given twice');
  return { path, encoding, hasBom, text, values };
}

/** The key of a setting in the file that turns every hook off. */
export function offSwitchIn({ text }: SettingsFile, { offSwitch }: HookSetup): string | undefined {
  return offSwitch && nodeAt(text, offSwitch.key.split('.'))?.value === offSwitch.value ? offSwitch.key : undefined;
}

function encoded({ encoding, hasBom }: SettingsFile, text: string): Buffer {
  const bytes = Buffer.from(hasBom ? BOM + text : text, encoding === 'utf-8' ? 'utf8' : 'utf16le');
  return encoding === 'utf-16be' ? bytes.swap16() : bytes;
}

/** Follows links, even to a file that does not exist yet. */
function targetOf(path: string): string {
  if (!fs.lstatSync(path, { throwIfNoEntry: false })?.isSymbolicLink()) return path;
  return targetOf(resolve(fs.realpathSync(dirname(path)), fs.readlinkSync(path)));
}

/** A running agent watches the file, and must never see half of it. */
function replace(target: string, bytes: Buffer): void {
  const before = fs.statSync(target, { throwIfNoEntry: false });
  if (before) fs.accessSync(target, fs.constants.W_OK);
  fs.mkdirSync(dirname(target), { recursive: true });
  const draft = `${target}.${process.pid}.tmp`;
  try {
    fs.writeFileSync(draft, bytes, { mode: 0o600, flag: 'wx', flush: true });
    if (before && process.getuid?.() === 0) fs.chownSync(draft, before.uid, before.gid);
    if (before) fs.chmodSync(draft, before.mode);
    fs.renameSync(draft, target);
  } finally {
    fs.rmSync(draft, { force: true });
  }
}

export function writeSettings(file: SettingsFile, edits: Edit[]): void {
  const bytes = encoded(file, edits.reduce(applyEdit, file.text));
  try {
    replace(targetOf(file.path), bytes);
  } catch (error) {
    throw new UserError(`${file.path}: cannot write it: ${reasonOf(error)}. ${UNTOUCHED}`);
  }
}
