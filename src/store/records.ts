// What a frame holds: the changes to the tables and the id index, or one journal entry.
import type { IdChanges, IdIndex } from '../fold/id-index.ts';
import type { Table } from '../fold/table.ts';

/** Everything that a checkpoint keeps. */
export interface Saved {
  tables: Record<string, Table<unknown>>;
  ids: IdIndex;
}

interface Summary {
  /** An entry with no value was deleted. */
  tables?: Record<string, [key: string, value?: unknown][]>;
  lengths?: [rows: number, keys: number, rowNumbers: number];
  entry?: unknown;
}

const LENGTH_BYTES = 8;

function bytesOf(array: Float64Array | Uint32Array): Uint8Array {
  return new Uint8Array(array.buffer, array.byteOffset, array.byteLength);
}

/** The arrays come before the JSON, where they are aligned. */
function encode(summary: Summary, arrays: Uint8Array[]): Uint8Array[] {
  const json = Buffer.from(JSON.stringify(summary));
  const length = Buffer.alloc(LENGTH_BYTES);
  length.writeUInt32LE(json.length);
  return [length, ...arrays, json];
}

export function encodeEntry(entry: unknown): Uint8Array[] {
  return encode({ entry }, []);
}

export function encodeChanges({ tables, ids }: Saved, everything: boolean): Uint8Array[] {
  const changes: Summary['tables'] = {};
  for (const [name, table] of Object.entries(tables)) {
    const keys = [...(everything ? table.keys() : table.changed)];
    if (keys.length > 0) changes[name] = keys.map((key) => (table.has(key) ? [key, table.get(key)] : [key]));
  }
  const { rows, keys, rowNumbers } = ids.export(everything);
  const lengths: Summary['lengths'] = [rows.length, keys.length, rowNumbers.length];
  return encode({ tables: changes, lengths }, [rows, keys, rowNumbers].map(bytesOf));
}

/** Applies a frame of changes, or returns the journal entry that the frame holds. */
export function applyRecord({ tables, ids }: Saved, payload: Buffer): unknown {
  const summary: Summary = JSON.parse(payload.toString('utf8', payload.length - payload.readUInt32LE(0)));
  if (!summary.lengths) return summary.entry;
  for (const [name, entries] of Object.entries(summary.tables ?? {})) {
    for (const [key, value] of entries) {
      if (value === undefined) tables[name]?.delete(key);
      else tables[name]?.set(key, value);
    }
  }
  ids.import(idChangesIn(payload, summary.lengths));
  return undefined;
}

function idChangesIn({ buffer }: Buffer, lengths: [number, number, number]): IdChanges {
  const rows = new Float64Array(buffer, LENGTH_BYTES, lengths[0]);
  const keys = new Uint32Array(buffer, rows.byteOffset + rows.byteLength, lengths[1]);
  return { rows, keys, rowNumbers: new Uint32Array(buffer, keys.byteOffset + keys.byteLength, lengths[2]) };
}

export function hasChanges({ tables, ids }: Saved): boolean {
  return ids.hasChanges || Object.values(tables).some((table) => table.changed.size > 0);
}

export function markSaved({ tables, ids }: Saved): void {
  for (const table of Object.values(tables)) table.changed.clear();
  ids.markSaved();
}
