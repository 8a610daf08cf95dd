// Titles are an agent's text, so they are never saved. They are read from its files, for listed sessions only.
import { createReadStream, type Stats } from 'node:fs';
import { readFile, stat } from 'node:fs/promises';
import { agentNamed } from '../../agents/index.ts';
import type { Title, Titles } from '../../agents/kit/agent.ts';
import type { Database } from '../../agents/kit/database.ts';
import { asObject } from '../../agents/kit/json.ts';
import { attempt } from '../../base/errors.ts';
import { withSlashes } from '../../base/paths.ts';
import { plainTitle } from '../../fold/details.ts';
import type { Session } from '../../fold/session.ts';
import { filesOf, loadEngine } from '../../ingest/database/open.ts';
import { readStep } from '../../ingest/database/read.ts';
import { NEWLINE } from '../../ingest/lines.ts';

/** Neither a line nor a whole document that is longer is parsed for its title. */
const MAX_RECORD_BYTES = 4 * 1024 * 1024;
const CHUNK_BYTES = 1024 * 1024;
/** Stands for the session of a file whose records name none. */
const OWN = '';

interface Scan {
  stats?: Stats;
  /** The end of the last whole line. */
  offset: number;
  titles: Map<string, Title>;
}

function note({ titles }: Scan, format: Titles, value: unknown): void {
  const record = asObject(value);
  const title = record && format.inRecord(record);
  if (typeof title?.text !== 'string') return;
  const { session = OWN, isChosen } = title;
  const text = plainTitle(title.text);
  if (titles.get(session)?.isChosen && !isChosen) return;
  if (text === '') titles.delete(session);
  else titles.set(session, { text, isChosen });
}

/** Only the few lines that hold the marker are parsed. */
async function scanLines(path: string, scan: Scan, format: Titles): Promise<void> {
  let position = scan.offset;
  let partial: Buffer = Buffer.alloc(0);
  for await (const chunk of createReadStream(path, { start: position, highWaterMark: CHUNK_BYTES })) {
    const bytes = Buffer.concat([partial, chunk]);
    const lines = bytes.subarray(0, bytes.lastIndexOf(NEWLINE) + 1);
    for (let at = lines.indexOf(format.marker); at >= 0; at = lines.indexOf(format.marker, at)) {
      const start = lines.lastIndexOf(NEWLINE, at) + 1;
      at = lines.indexOf(NEWLINE, at);
      note(
        scan,
        format,
        attempt(() => JSON.parse(lines.toString('utf8', start, at).trim())),
      );
    }
    position += chunk.length;
    partial = bytes.subarray(bytes.length - lines.length > MAX_RECORD_BYTES ? bytes.length : lines.length);
    scan.offset = position - partial.length;
  }
}

async function scanFile(path: string, scan: Scan, format: Titles, stats: Stats): Promise<void> {
  const before = scan.stats;
  if (before?.ino === stats.ino && before.size === stats.size && before.mtimeMs === stats.mtimeMs) return;
  if (!format.document?.test(path)) {
    if (before && (before.ino !== stats.ino || stats.size <= before.size)) {
      scan.offset = 0;
      scan.titles.clear();
    }
    await scanLines(path, scan, format);
  } else if (stats.size <= MAX_RECORD_BYTES) {
    const text = await readFile(path, 'utf8');
    const options = { logLevel: 'silent', schema: 'failsafe' } as const;
    note(scan, format, path.endsWith('.yaml') ? (await import('yaml')).parse(text, options) : JSON.parse(text));
  }
  scan.stats = stats;
}

async function titlesInDatabase(path: string, database: Database, sessions: Session[]): Promise<Map<Session, string>> {
  const titles = new Map<Session, string>();
  const read: Database['read'] = (reading) => {
    for (const session of sessions) titles.set(session, plainTitle(database.titleOf(reading, session.id) ?? ''));
    return { hasMore: false };
  };
  readStep(await loadEngine(), { ...database, read }, filesOf(path), undefined, 0);
  return titles;
}

export class TitleReader {
  private readonly titles = new WeakMap<Session, string>();
  /** By path. */
  private readonly scans = new Map<string, Scan>();

  titleOf(session: Session): string | undefined {
    return this.titles.get(session) || undefined;
  }

  /** A file that cannot be read just now leaves its sessions the titles that they had. */
  async read(sessions: Session[]): Promise<void> {
    const byFile = new Map<string, { format: string; sessions: Session[] }>();
    for (const session of sessions) {
      if (!session.source) continue;
      const { format, path } = session.source;
      const file = agentNamed(format)?.titles?.fileOf?.(withSlashes(path)) ?? path;
      if (!byFile.has(file)) byFile.set(file, { format, sessions: [] });
      byFile.get(file)?.sessions.push(session);
    }
    for (const path of this.scans.keys()) if (!byFile.has(path)) this.scans.delete(path);
    for (const [path, group] of byFile) await this.readOne(path, group.format, group.sessions).catch(() => {});
  }

  private async readOne(path: string, format: string, sessions: Session[]): Promise<void> {
    const { titles, database } = agentNamed(format) ?? {};
    const stats = await stat(path);
    // A link must not show one user the titles in another's file.
    const owned = sessions.filter(({ uid = stats.uid }) => uid === stats.uid);
    if (!stats.isFile() || owned.length === 0) return;
    if (titles) {
      const scan = this.scans.get(path) ?? { offset: 0, titles: new Map() };
      this.scans.set(path, scan);
      await scanFile(path, scan, titles, stats);
      for (const session of owned)
        this.titles.set(session, (scan.titles.get(session.id) ?? scan.titles.get(OWN))?.text ?? '');
    } else if (database) {
      for (const [session, title] of await titlesInDatabase(path, database, owned)) this.titles.set(session, title);
    }
  }
}
