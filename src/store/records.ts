// What a frame holds: the changes to the tables and the id index, or one journal entry.
import type { IdIndex } from '../fold/dedupe/id-index.ts';
import type { KeyValueTable } from '../fold/table.ts';
import type { Part } from './frames.ts';

/** Everything that a checkpoint keeps. */
export interface Saved {
  tables: Record<string, KeyValueTable<unknown>>;
  ids: IdIndex;
}

/** The JSON part of a frame. `lengths` are those of the id index's arrays, which make up the binary part. */
interface Manifest {
  /** An entry with no value was deleted. */
  tables?: Record<string, [key: string, value?: unknown][]>;
  lengths?: [rows: number, keys: number, rowNumbers: number];
  entry?: unknown;
}

const LENGTH_BYTES = 8;
const PIECE_LENGTH = 65_536;

function bytesOf(array: Float64Array | Uint32Array): Uint8Array {
  return new Uint8Array(array.buffer, array.byteOffset, array.byteLength);
}

/** The arrays come before the JSON, where they are aligned. */
function encode(json: Part[], arrays: Uint8Array[]): Part[] {
  const length = Buffer.alloc(LENGTH_BYTES);
  length.writeUInt32LE(json.reduce((sum, piece) => sum + Buffer.byteLength(piece), 0));
  return [length, ...arrays, ...json];
}

export function encodeEntry(entry: unknown): Part[] {
  return encode([Buffer.from(JSON.stringify({ entry } satisfies Manifest))], []);
}

/** A `Manifest` as JSON, in pieces, since that of a long history is large. */
function manifestText(tables: Saved['tables'], everything: boolean, lengths: Manifest['lengths']): string[] {
  const pieces: string[] = [];
  let text = '{"tables":{';
  let separator = '';
  for (const [name, table] of Object.entries(tables)) {
    if ((everything ? table.size : table.changed.size) === 0) continue;
    text += `${separator}${JSON.stringify(name)}:[`;
    separator = '';
    for (const key of everything ? table.keys() : table.changed) {
      text += separator + JSON.stringify(table.has(key) ? [key, table.get(key)] : [key]);
      separator = ',';
      if (text.length < PIECE_LENGTH) continue;
      pieces.push(text);
      text = '';
    }
    text += ']';
  }
  return [...pieces, `${text}},"lengths":${JSON.stringify(lengths)}}`];
}

export function encodeChanges({ tables, ids }: Saved, everything: boolean): Part[] {
  const { rows, keys, rowNumbers } = ids.export(everything);
  const lengthOf = (parts: ArrayLike<number>[]): number => parts.reduce((sum, part) => sum + part.length, 0);
  const json = manifestText(tables, everything, [lengthOf(rows), lengthOf(keys), rowNumbers.length]);
  return encode(json, [...rows, ...keys, rowNumbers].map(bytesOf));
}

/** Applies a frame of changes, or returns the journal entry that the frame holds. */
export function applyRecord({ tables, ids }: Saved, payload: Buffer): unknown {
  const manifest: Manifest = JSON.parse(payload.toString('utf8', payload.length - payload.readUInt32LE(0)));
  if (!manifest.lengths) return manifest.entry;
  for (const [name, entries] of Object.entries(manifest.tables ?? {})) {
    for (const [key, value] of entries) {
      if (value === undefined) tables[name]?.delete(key);
      else tables[name]?.set(key, value);
    }
  }
  const [rowCount, keyCount, rowNumberCount] = manifest.lengths;
  const rows = new Float64Array(payload.buffer, LENGTH_BYTES, rowCount);
  const keys = new Uint32Array(payload.buffer, rows.byteOffset + rows.byteLength, keyCount);
  const rowNumbers = new Uint32Array(payload.buffer, keys.byteOffset + keys.byteLength, rowNumberCount);
  ids.import({ rows: [rows], keys: [keys], rowNumbers });
  return undefined;
}

export function hasChanges({ tables, ids }: Saved): boolean {
  return ids.hasChanges || Object.values(tables).some((table) => table.changed.size > 0);
}

export function markSaved({ tables, ids }: Saved): void {
  for (const table of Object.values(tables)) table.changed.clear();
  ids.markSaved();
}
