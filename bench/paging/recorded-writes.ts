// Rebuilds when each line of a recording was written.
import { existsSync, readdirSync, readFileSync, statSync } from 'node:fs';
import { join } from 'node:path';
import { decompress } from 'fzstd';
import type { Agent } from '../../src/agents/kit/agent.ts';
import { withSlashes } from '../../src/base/paths.ts';
import { parseTime } from '../../src/events/time.ts';
import { isDocument } from '../../src/ingest/files/read-file.ts';
import type { Write } from './timeline.ts';

/** What an agent with no home folder in the recording printed or served. */
const STREAM = /^(?:(?:events|frames|webhooks|run-\d+|stream-\d+)\.jsonl|[^/]+\.sse|serve\.log)$/;
const HOOK_LOGS = ['hooks.jsonl', 'hooks-command.jsonl'];

interface FileChange {
  at: string;
  file: string;
  change: string;
  content?: string;
  lines?: number;
}

function linesOf(path: string): string[] {
  const bytes = readFileSync(path);
  const text = Buffer.from(path.endsWith('.zst') ? decompress(bytes) : bytes).toString();
  return text.split('\n').filter((line) => line.trim() !== '');
}

function stampOf(line: string): number | undefined {
  const record = line.startsWith('{') ? JSON.parse(line) : {};
  return parseTime(record.timestamp ?? record.ts ?? record.received_at);
}

/** Goes by the lines' own stamps. A file that has none arrives whole at `otherwise`. */
function stampedWrites(path: string, otherwise: number): Write[] {
  const lines = linesOf(path);
  const stamps = lines.map(stampOf);
  let at = stamps.find((stamp) => stamp !== undefined) ?? otherwise;
  return lines.map((text, index) => {
    at = Math.max(at, stamps[index] ?? at);
    return { at, path: withSlashes(path), text };
  });
}

/** A document that the recorder did not watch is written once, at the start that it gives. */
function documentWrite(path: string, otherwise: number): Write[] {
  const text = readFileSync(path, 'utf8');
  return [{ at: parseTime(JSON.parse(text).startedAt) ?? otherwise, path: withSlashes(path), text }];
}

/** Goes by the recorder's log of the file, which knows of lines that landed long after their stamps. */
function watchedWrites(path: string, changes: FileChange[], format: string, endAt: number): Write[] {
  if (isDocument(path, format)) {
    const settled = changes.filter(({ change, content }) => change === 'removed' || content?.trimEnd().endsWith('}'));
    return settled.map(({ at, content }) => ({ at: Date.parse(at), path: withSlashes(path), text: content }));
  }
  if (!existsSync(path)) return [];
  return linesOf(path).map((text, index) => {
    const change = changes.find(({ lines = 0 }) => lines > index);
    return { at: change ? Date.parse(change.at) : endAt, path: withSlashes(path), text };
  });
}

function filesBelow(folder: string): string[] {
  const names = readdirSync(folder, { recursive: true, encoding: 'utf8' });
  return names
    .filter((name) => statSync(join(folder, name)).isFile())
    .map(withSlashes)
    .sort();
}

/** What the collector would read with no set-up: the agent's home folder, or failing that its stream. */
export function recordedWrites(folder: string, agent: Agent, endAt: number): Write[] {
  const log = join(folder, 'fs-events.jsonl');
  const changes: FileChange[] = existsSync(log) ? linesOf(log).map((line) => JSON.parse(line)) : [];
  const files = [...new Set([...filesBelow(folder), ...changes.map(({ file }) => file)])];
  // With no set-up it would read the database, and only lines can be replayed here.
  if (files.some((file) => agent.database?.names.test(file.replace(/\.gz$/, '')))) return [];
  const inHome = files.filter((file) => agent.discovery?.files.test(/^[^/]+-home\/(.+)/.exec(file)?.[1] ?? ''));
  return (inHome.length > 0 ? inHome : files.filter((file) => STREAM.test(file))).flatMap((file) => {
    const path = join(folder, file);
    const own = changes.filter((change) => change.file === file);
    if (own.length > 0) return watchedWrites(path, own, agent.name, endAt);
    return isDocument(path, agent.name) ? documentWrite(path, endAt) : stampedWrites(path, endAt);
  });
}

/** What the agent's hooks would have sent as well. */
export function hookWrites(folder: string, agent: Agent, endAt: number): Write[] {
  const log = HOOK_LOGS.map((name) => join(folder, name)).find(existsSync);
  return agent.hooks && log ? stampedWrites(log, endAt) : [];
}
