// Bytes to lines. Only byte 0x0A ends a line: U+2028 and a lone CR occur inside real records.
import { encodingOf } from '../base/text.ts';
import { isJson } from './json/parse.ts';

export const MAX_LINE_BYTES = 64 * 1024 * 1024;

/** How far a stream has been consumed. It only ever moves past whole lines, or through one that is too long. */
export interface Position {
  offset: number;
  /** The lines that ended before `offset`. */
  line: number;
  encoding?: 'utf16le' | 'utf16be';
  discarding?: boolean;
}

export interface LineSink {
  /** Gets UTF-8 with no padding, valid only during the call. `at` is where the line starts. */
  line(bytes: Buffer, at: Position): void;
  tooLong(at: Position): void;
  /** A short cut: takes what whole lines of UTF-8 it can from `start` on, moves `at` past them, and says where it stopped. */
  plainLines?(chunk: Buffer, start: number, at: Position): number;
}

export const NEWLINE = 0x0a;
const OPEN_BRACE = 0x7b;
const CLOSE_BRACE = 0x7d;
const SPACE = 0x20;
const EMPTY = Buffer.alloc(0);
/** Each encoding as saved cursors spell it. */
const SAVED_AS = { 'utf-8': undefined, 'utf-16le': 'utf16le', 'utf-16be': 'utf16be' } as const;

/** As UTF-8, without byte order marks, white space or the NULs that a crash leaves. */
function clean(raw: Buffer, encoding: Position['encoding']): Buffer {
  let bytes = raw;
  if (encoding) {
    const units = Buffer.from(raw.subarray(0, raw.length & ~1));
    bytes = Buffer.from((encoding === 'utf16be' ? units.swap16() : units).toString('utf16le'));
  }
  let start = 0;
  let end = bytes.length;
  while (start < end) {
    if ((bytes[start] as number) <= SPACE) start++;
    else if (bytes[start] === 0xef && bytes[start + 1] === 0xbb && bytes[start + 2] === 0xbf) start += 3;
    else break;
  }
  while (end > start && (bytes[end - 1] as number) <= SPACE) end--;
  return start === 0 && end === bytes.length ? bytes : bytes.subarray(start, end);
}

/** A whole file as UTF-8. */
export function cleanDocument(bytes: Buffer): Buffer {
  return clean(bytes, SAVED_AS[encodingOf(bytes)]);
}

export class LineSplitter {
  private pending: Buffer[] = [];
  private pendingBytes = 0;
  /** A byte that cannot be judged alone: the stream's first, or half of a UTF-16 unit. */
  private oddByte: Buffer = EMPTY;

  constructor(
    readonly position: Position,
    private readonly sink: LineSink,
  ) {}

  /** Keeps no reference to `bytes`, so the caller may reuse it. */
  push(bytes: Buffer): void {
    const { position } = this;
    let chunk = this.oddByte.length > 0 ? Buffer.concat([this.oddByte, bytes]) : bytes;
    const isStart = position.offset === 0 && this.pendingBytes === 0;
    if (isStart) position.encoding = SAVED_AS[encodingOf(chunk)];
    const isOdd = position.encoding ? chunk.length % 2 === 1 : isStart && chunk.length === 1;
    this.oddByte = isOdd ? Buffer.from(chunk.subarray(-1)) : EMPTY;
    if (isOdd) chunk = chunk.subarray(0, -1);

    const width = position.encoding ? 2 : 1;
    let start = 0;
    while (start < chunk.length) {
      const isAtPlainLine = width === 1 && this.pendingBytes === 0 && !position.discarding;
      if (isAtPlainLine) start = this.sink.plainLines?.(chunk, start, position) ?? start;
      const end = this.nextBreak(chunk, start);
      if (end < 0) break;
      this.takeLine(chunk.subarray(start, end));
      position.offset += width;
      position.line++;
      start = end + width;
    }
    if (start < chunk.length) this.hold(chunk.subarray(start));
  }

  /** Takes a last line that has no newline. Unless the input is over, it must be a whole object already. */
  finish(isOver: boolean): void {
    if (isOver) {
      this.takeLine(this.oddByte);
    } else if (this.pendingBytes > 0) {
      const line = clean(Buffer.concat(this.pending), this.position.encoding);
      if (line.at(-1) === CLOSE_BRACE && isJson(line.subarray(Math.max(0, line.indexOf(OPEN_BRACE))))) {
        this.takeLine(EMPTY);
      }
    }
  }

  private nextBreak(chunk: Buffer, from: number): number {
    const { encoding } = this.position;
    if (!encoding) return chunk.indexOf(NEWLINE, from);
    const lowByte = encoding === 'utf16le' ? 0 : 1;
    for (let at = chunk.indexOf(NEWLINE, from); at >= 0; at = chunk.indexOf(NEWLINE, at + 1)) {
      if (at % 2 === lowByte && chunk[at ^ 1] === 0) return at - lowByte;
    }
    return -1;
  }

  private hold(part: Buffer): void {
    if (this.fits(part)) {
      this.pending.push(Buffer.from(part));
      this.pendingBytes += part.length;
    }
  }

  /** Whether the line is still within the limit with `part` added. If not, it is dropped as it comes. */
  private fits(part: Buffer): boolean {
    const { position } = this;
    if (!position.discarding && this.pendingBytes + part.length <= MAX_LINE_BYTES) return true;
    if (!position.discarding) this.sink.tooLong(position);
    position.discarding = true;
    position.offset += this.pendingBytes + part.length;
    this.pending = [];
    this.pendingBytes = 0;
    return false;
  }

  private takeLine(lastPart: Buffer): void {
    const { position } = this;
    if (!this.fits(lastPart)) {
      position.discarding = undefined;
      return;
    }
    let raw = lastPart;
    if (this.pendingBytes > 0) {
      raw = Buffer.concat([...this.pending, lastPart]);
      this.pending = [];
      this.pendingBytes = 0;
    }
    const line = clean(raw, position.encoding);
    if (line.length > 0) this.sink.line(line, position);
    position.offset += raw.length;
  }
}
