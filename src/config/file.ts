// Reads a YAML file and remembers where each key was.

import { readSync } from 'node:fs';
import { createRequire } from 'node:module';
import type * as Yaml from 'yaml';
import { UserError } from '../base/errors.ts';
import { withDescriptor } from '../base/paths.ts';
import { decodeText, HOLDS_NUL } from '../base/text.ts';

const MAX_BYTES = 1024 * 1024;

const READ_FAULTS: Record<string, string> = {
  ENOENT: 'does not exist. Check the path, or leave out --config to use the defaults.',
  EISDIR: 'is a folder. Give --config the path of a YAML file.',
  EACCES: 'may not be read by this user. Check its owner and permissions.',
};

export interface ConfigFile {
  values: unknown;
  /** The line of a key, or of its nearest parent that is written out. */
  lineOf(path: readonly PropertyKey[]): number;
}

/** Loading takes some 60 ms, which a start with no config file need not spend. */
export function yaml(): typeof Yaml {
  return createRequire(import.meta.url)('yaml');
}

export function readConfigFile(file: string): ConfigFile {
  const { LineCounter, parseDocument } = yaml();
  const lines = new LineCounter();
  // YAML ends a line at a lone CR too, but the parser does not: a first comment would swallow the whole file.
  const text = decodeText(readBounded(file)).replace(/\r(?!\n)/g, '\n');
  if (text.includes('\0')) throw new UserError(`The config file ${file} ${HOLDS_NUL}.`);
  const document = parseDocument(text, {
    lineCounter: lines,
    prettyErrors: false,
    stringKeys: true,
  });
  const [fault] = [...document.errors, ...document.warnings];
  if (fault) throw new UserError(`${file}:${lines.linePos(fault.pos[0]).line}: ${explain(fault)}`);
  try {
    return { values: document.toJS() ?? {}, lineOf: (path) => lines.linePos(offsetOf(document, path)).line };
  } catch (cause) {
    const reason = (cause as Error).message;
    throw new UserError(`${file}: not valid YAML: ${reason}. Put quotes around a value that starts with *.`, { cause });
  }
}

function explain(fault: Yaml.YAMLError): string {
  if (fault.code === 'MULTIPLE_DOCS') return 'a second YAML document starts here. Remove the "---".';
  if (fault.code === 'DUPLICATE_KEY') return 'this key is given twice. Remove one.';
  return `not valid YAML: ${fault.message}. Indent with spaces, and put quotes around a value with brackets or colons.`;
}

/** Bounds the read and not the size on disk, which a pipe or a device does not have. */
function readBounded(file: string): Buffer {
  const buffer = Buffer.allocUnsafe(MAX_BYTES + 1);
  let size = 0;
  try {
    withDescriptor(file, 'r', (fd) => {
      for (let read = -1; read !== 0 && size <= MAX_BYTES; size += read) {
        read = readSync(fd, buffer, size, buffer.length - size, null);
      }
    });
  } catch (cause) {
    const { code = '', message } = cause as NodeJS.ErrnoException;
    const fault = READ_FAULTS[code] ?? `cannot be read (${message}). Check the path.`;
    throw new UserError(`The config file ${file} ${fault}`, { cause });
  }
  if (size > MAX_BYTES) throw new UserError(`The config file ${file} is over 1 MiB. Check that it is the right file.`);
  return buffer.subarray(0, size);
}

function offsetOf(document: Yaml.Document, path: readonly PropertyKey[]): number {
  const { isMap, isNode, isScalar, isSeq } = yaml();
  let node: unknown = document.contents;
  let offset = document.contents?.range?.[0] ?? 0;
  for (const step of path) {
    const pair = isMap(node) ? node.items.find(({ key }) => isScalar(key) && key.value === step) : undefined;
    const start = isSeq(node) ? node.items[Number(step)] : pair?.key;
    if (!isNode(start)) break;
    offset = start.range?.[0] ?? offset;
    node = pair ? pair.value : start;
  }
  return offset;
}
