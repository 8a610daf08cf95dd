// What `run` says of its process with every post, so that a collector which missed the earlier ones needs no more.
import * as z from 'zod';
import { MAX_NAME_LENGTH, MAX_TIME } from '../../events/limits.ts';
import { jobLink } from '../../events/link.ts';

const text = z.string().min(1).max(MAX_NAME_LENGTH);
const moment = z.int().min(0).max(MAX_TIME);

/** One script may run many agents at once, and the evidence has to fit in a URL. */
export const MAX_TURNS = 32;

/** What `run` has just measured of its command's processes. */
const evidenceSchema = z.object({
  /** The cores used under each of the meters that were asked for, by the meter. */
  cores: z.array(z.tuple([moment, z.number().min(0)])).max(MAX_TURNS),
  /** How many milliseconds ago part of a model's response last arrived, by the turn's `id`. */
  responses: z.array(z.tuple([text, z.number().min(0)])).max(MAX_TURNS),
});

export const runReportSchema = z.object({
  /** For output that names no session. Default: the stream's name. */
  session: text.optional(),
  project: text.optional(),
  user: text.optional(),
  /** For output that names no model. */
  model: text.optional(),
  link: text
    .transform(jobLink)
    .pipe(z.string({ error: 'expected an http or https address with no credentials' }))
    .optional(),
  job: z
    .object({
      key: text,
      /** When this post left, which shows how far the sender's clock is off. */
      sent_at: moment.optional(),
      /** It has been told to stop. This is sent at once, since SIGKILL may follow. */
      signalled: z.boolean().optional(),
    })
    .optional(),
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
  exit: z
    .object({
      at: moment,
      ending: z.enum(['completed', 'failed', 'interrupted', 'killed']),
      /** These two come only with `job`. */
      code: z.int().optional(),
      timed_out: z.boolean().optional(),
    })
    .optional(),
});

export type RunReport = z.output<typeof runReportSchema>;
export type Evidence = z.output<typeof evidenceSchema>;
export type Ending = NonNullable<RunReport['exit']>['ending'];

/** What a collector that cannot see the command's processes wants measured, until it next answers. */
export interface EvidenceRequest {
  /** The collector's clock, in case the two differ. */
  now: number;
  every_ms: number;
  window_ms: number;
  /** The sockets are read this often. Absent while no turn is silent. */
  sockets_every_ms?: number;
  turns: MeasuredTurn[];
}

/** An open turn of one of the run's sessions. */
export interface MeasuredTurn {
  id: string;
  started_at: number;
  /** Its latest event, and the end of its latest model call. */
  event_at: number;
  called_at?: number;
  /** The last thing that it did was to start a tool. */
  is_at_tool: boolean;
  tools: { tool: string; started_at: number }[];
  /** Set once the tools have been silent for long enough that their CPU is to be measured. */
  meter?: number;
}

export interface RunAnswer {
  /** Whether the agent's own session has been found. */
  named?: boolean;
  measure?: EvidenceRequest;
}
