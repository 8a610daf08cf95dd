// What `run` says of its process with every post, so that a collector which missed the earlier ones needs no more.
import * as z from 'zod';
import { MAX_NAME_LENGTH, MAX_TIME } from '../../events/limits.ts';

const text = z.string().min(1).max(MAX_NAME_LENGTH);
const moment = z.int().min(0).max(MAX_TIME);

/** One script may run many agents at once, and the evidence has to fit in a URL. */
export const MAX_METERS = 32;

/** What `run` has just measured of its command's processes. */
const evidenceSchema = z.object({
  /** The cores used under each of the meters that were asked for, by its `id`. */
  cores: z.array(z.tuple([moment, z.number().min(0)])).max(MAX_METERS),
});

export const runReportSchema = z.object({
  /** For output that names no session. Default: the stream's name. */
  session: text.optional(),
  project: text.optional(),
  /** For output that names no model. */
  model: text.optional(),
  cwd: text.optional(),
  /** Absent if the command could not be started. */
  pid: z.int().positive().optional(),
  pid_start: text.optional(),
  pid_namespace: text.optional(),
  started_at: moment,
  /** When the body's last line was printed, which may be long before the post gets through. */
  printed_at: moment.optional(),
  /** It printed text that is not in the body, since it is no record. */
  prose: z.boolean().optional(),
  evidence: evidenceSchema.optional(),
  exit: z.object({ at: moment, ending: z.enum(['completed', 'failed', 'interrupted', 'killed']) }).optional(),
});

export type RunReport = z.output<typeof runReportSchema>;
export type Evidence = z.output<typeof evidenceSchema>;
export type Ending = NonNullable<RunReport['exit']>['ending'];

/** What a collector that cannot see the command's processes wants measured, until it next answers. */
export interface EvidenceRequest {
  every_ms: number;
  window_ms: number;
  /** One for each session whose open tools have been silent for long. `age_ms` stands in if the two clocks differ. */
  meters: { id: number; tools: { tool: string; started_at: number; age_ms: number }[] }[];
}

export interface RunAnswer {
  /** Whether the agent's own session has been found. */
  named?: boolean;
  measure?: EvidenceRequest;
}
