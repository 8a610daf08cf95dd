// The last step before the fold: fills in what a pure decoder cannot know, and counts what was read.

import { projectOf } from '../../base/repository.ts';
import type { AgentEvent, DecodedEvent } from '../../events/event.ts';
import { UNKNOWN } from '../../fold/labels.ts';
import type { FleetState } from '../../fold/state.ts';
import type { Decoded } from '../../ingest/decoder.ts';
import { pinProcesses } from '../../probes/process/liveness.ts';

export type LineCounts = Pick<Decoded, 'format' | 'lines' | 'badLines' | 'unknownRecords' | 'limitHits'>;

export function countsOf({ format, lines, badLines, unknownRecords, limitHits }: Decoded): LineCounts {
  return { format, lines, badLines, unknownRecords, limitHits };
}

export function countLines({ tally }: FleetState, counts: LineCounts): void {
  const labels = [counts.format ?? UNKNOWN];
  tally.add('agent_exporter_lines_total', labels, counts.lines);
  tally.add('agent_exporter_bad_lines_total', labels, counts.badLines);
  tally.add('agent_exporter_unknown_records_total', labels, counts.unknownRecords);
  for (const [limit, hits] of Object.entries(counts.limitHits ?? {})) {
    tally.add('agent_exporter_limit_hits_total', [limit], hits);
  }
}

/** Changes the event in place. `profile` names the home folder that it was read from. */
export function complete(event: DecodedEvent, format: string, time: number, profile?: string): AgentEvent {
  event.agent ??= format;
  event.time = time;
  switch (event.type) {
    case 'quota':
      event.profile ??= profile;
      break;
    case 'session_started':
    case 'session_info':
      if (event.cwd !== undefined) event.project ??= projectOf(event.cwd);
  }
  return event as AgentEvent;
}

/**
 * For a running collector. An event with no time happened no later than the next one that has, or than its arrival.
 * None is from the future, where it would hide a stall until that time came.
 */
export function completeLive(decoded: Decoded, arrival: number, now: number, profile?: string): AgentEvent[] {
  const { events, format = UNKNOWN } = decoded;
  let next = arrival;
  for (let i = events.length - 1; i >= 0; i--) {
    const event = events[i] as DecodedEvent;
    next = event.time ?? next;
    complete(event, format, Math.min(next, now), profile);
  }
  pinProcesses(events as AgentEvent[], arrival < now ? arrival : Number.POSITIVE_INFINITY);
  return events as AgentEvent[];
}
