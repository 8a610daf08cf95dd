// Every event reaches the fold in a `Batch`, whether it was read from a file, a pipe or a server, or was posted to us.

import { projectOf } from '../../base/repository.ts';
import { dropCredentials } from '../../events/credentials.ts';
import type { AgentEvent, DecodedEvent } from '../../events/event.ts';
import { UNKNOWN } from '../../fold/labels.ts';
import { sessionKey } from '../../fold/session.ts';
import type { FleetState } from '../../fold/state.ts';
import { NEEDS } from '../../ingest/audit.ts';
import type { Decoded, Detected } from '../../ingest/decoder.ts';
import type { SourceHealth } from '../../metrics/snapshot.ts';
import { pinProcesses } from '../../probes/process/liveness.ts';

export interface Batch {
  decoded: Decoded;
  /** The file or address, for messages about damaged lines. Absent if the source reports those itself. */
  place?: string;
  /** `place` is a database, which holds all of the agent's sessions. */
  isDatabase?: boolean;
  /** When the bytes were written, in epoch milliseconds. Default: now. */
  writtenAt?: number;
  /** The owner of the file. */
  uid?: number;
  /** The agent's home folder that it was read from, for the `profile` label. */
  profile?: string;
  /** Where the source now stands. It is saved in the same checkpoint frame as the events' effects. */
  cursor?: [key: string, cursor: StreamCursor];
  /** The events cannot be read again, so they are written to disk before they are folded. */
  isOnlyCopy?: boolean;
  /** It came over the network, so its pids and lock files are not this host's. */
  isFromElsewhere?: boolean;
}

/** Saved in checkpoints. Only the source that wrote it knows what it means, and a source may add to it. */
export interface StreamCursor {
  /** The end of the furthest bytes that were received. */
  offset: number;
  /** What is missing before `offset`, in order. Absent until a post names its offset. */
  gaps?: Gap[];
  /** There were too many gaps to remember those before this offset. */
  unsureBefore?: number;
  detected?: Detected;
  usedAt?: number;
}

export interface Gap {
  from: number;
  to: number;
  /** When the bytes after it arrived. */
  at?: number;
}

export type SavedCursors = ReadonlyMap<string, StreamCursor>;

export type Take = (batch: Batch) => void;

export interface Source {
  /**
   * Hands over what lies past the cursor, and resolves once it has caught up. `take` is called in the same synchronous
   * step that moves the cursor. With an iterator, a checkpoint could fall between the two and lose the batch.
   */
  read(take: Take): Promise<void>;
}

/** A source that goes on calling `take` after it has caught up, until it is stopped. */
export interface FollowedSource extends Source {
  /** Called twice a second, and before a post that may tell of the same work. Resolves once the news is taken. */
  poll?(isLookingForNew: boolean): Promise<void>;
  stop(): Promise<void> | void;
  health(): SourceHealth[];
}

export type LineCounts = Pick<Decoded, 'format' | 'lines' | 'badLines' | 'unknownRecords' | 'needed' | 'limitHits'>;

export function countsOf({ format, lines, badLines, unknownRecords, needed, limitHits }: Decoded): LineCounts {
  return { format, lines, badLines, unknownRecords, needed, limitHits };
}

export function countLines({ tally }: FleetState, counts: LineCounts): void {
  if (counts.format === undefined && counts.lines === 0) return;
  const labels = [counts.format ?? UNKNOWN];
  tally.add('agent_exporter_lines_total', labels, counts.lines);
  tally.add('agent_exporter_bad_lines_total', labels, counts.badLines);
  tally.add('agent_exporter_unknown_records_total', labels, counts.unknownRecords);
  for (const need of NEEDS) {
    const { expected = 0, missed = 0 } = counts.needed?.[need] ?? {};
    tally.add('agent_exporter_expected_records_total', [...labels, need], expected);
    tally.add('agent_exporter_missed_records_total', [...labels, need], missed);
  }
  for (const [limit, hits] of Object.entries(counts.limitHits ?? {})) {
    tally.add('agent_exporter_limit_hits_total', [limit], hits);
  }
}

/** Fills in, in place, what a pure decoder cannot know: the agent, the time, the project and the profile. Its URLs lose their credentials. */
export function complete(event: DecodedEvent, format: string, time: number, profile?: string): AgentEvent {
  event.agent ??= format;
  event.time = time;
  switch (event.type) {
    case 'quota':
      event.profile ??= profile;
      break;
    case 'session_started':
    case 'session_info':
      dropCredentials(event);
      if (event.cwd !== undefined) event.project ??= projectOf(event.cwd);
      break;
    case 'pull_request':
    case 'cost':
    case 'tool_output':
    case 'input_requested':
    case 'parked':
      dropCredentials(event);
      break;
    // These are most events, and going through all their fields would slow a catch-up.
    case 'model_call':
      if (event.model?.includes('://')) dropCredentials(event);
      break;
    case 'tool_started':
      if (event.detail?.includes('://')) dropCredentials(event);
  }
  return event as AgentEvent;
}

/**
 * Completes events for a running collector. One with no time happened no later than its session's next one that has
 * a time, or than `writtenAt`. A time in the future becomes now, since it would hide a stall until it came.
 */
export function completeLive(decoded: Decoded, writtenAt: number, now: number, profile?: string): AgentEvent[] {
  const { events, format = UNKNOWN } = decoded;
  const nextTimes = events.some(({ time }) => time === undefined) ? new Map<string, number>() : undefined;
  for (let i = events.length - 1; i >= 0; i--) {
    const event = events[i] as DecodedEvent;
    const { agent, session } = event;
    const key = agent === undefined || agent === format ? session : sessionKey(agent, session);
    const time = event.time ?? nextTimes?.get(key) ?? writtenAt;
    nextTimes?.set(key, time);
    complete(event, format, Math.min(time, now), profile);
  }
  pinProcesses(events as AgentEvent[], writtenAt < now ? writtenAt : Number.POSITIVE_INFINITY);
  return events as AgentEvent[];
}
