import { FORMATS } from '../agents/index.ts';
import { attempt } from '../base/errors.ts';
import type { Collector } from '../collector/collector.ts';
import type { Post } from '../collector/intake.ts';
import type { PostOptions } from '../collector/sources/posts.ts';
import { type RunReport, runReportSchema } from '../collector/sources/run-report.ts';
import { MAX_NAME_LENGTH, MAX_RECORDS } from '../events/limits.ts';
import type { Decoded } from '../ingest/decoder.ts';
import { type App, isFromElsewhere, readBody, refuse, refusePast } from './http.ts';

interface Outcome {
  accepted: number;
  unknown: number;
  rejected: number;
  errors: { line: number; error: string }[];
}

function optionsOf({ format, stream, offset }: Record<string, string | undefined>): PostOptions {
  if (format !== undefined && !FORMATS.includes(format)) refuse(400, `format: expected one of ${FORMATS.join(', ')}.`);
  if (stream !== undefined && (stream === '' || stream.length > MAX_NAME_LENGTH)) {
    refuse(400, `stream: expected 1 to ${MAX_NAME_LENGTH} characters.`);
  }
  if (offset === undefined) return { format, stream };
  if (stream === undefined || !/^\d{1,15}$/.test(offset)) refuse(400, 'offset: expected a byte count, and a stream.');
  return { format, stream, offset: Number(offset) };
}

function reportOf(text: string): RunReport {
  const report: unknown = attempt(() => JSON.parse(text));
  if (report === undefined) refuse(400, 'run: not valid JSON.');
  const { data, error } = runReportSchema.safeParse(report);
  return data ?? refuse(400, `run: "${error?.issues[0]?.path.join('.')}": ${error?.issues[0]?.message}.`);
}

/** A run cannot mend its agent's bad lines, so they never make its post fail. */
async function takeRun(collector: Collector, body: Buffer, options: Post, report: RunReport): Promise<object> {
  const { sources } = collector;
  const { stream = refuse(400, 'run: expected a stream too.'), offset } = options;
  // With its first words, the agent's files are too new to be among the live ones.
  await sources.readLiveFiles(offset === 0 && body.length > 0);
  const [decoded, answer] = sources.postRun(body, { ...options, stream }, report, (session) =>
    collector.launcherOf(session),
  );
  return { ...outcomeOf(decoded), ...answer };
}

function outcomeOf({ lines, badLines, unknownRecords, problems }: Decoded): Outcome {
  const errors = problems.map(({ line, cause }) => ({ line, error: cause }));
  return { accepted: lines - badLines - unknownRecords, unknown: unknownRecords, rejected: badLines, errors };
}

function hasTooManyLines(body: Buffer): boolean {
  let lines = 0;
  for (let at = body.indexOf(0x0a); at >= 0 && lines <= MAX_RECORDS; at = body.indexOf(0x0a, at + 1)) lines++;
  return lines > MAX_RECORDS;
}

export function addEventRoute(app: App, collector: Collector): void {
  app.post('/api/v1/events', async (c) => {
    const options = { ...optionsOf(c.req.query()), isFromElsewhere: isFromElsewhere(c), onlyOwner: c.var.onlyOwner };
    const run = c.req.query('run');
    const body = await readBody(c);
    if (hasTooManyLines(body)) refusePast(c, { limit: 'records', message: `over the limit of ${MAX_RECORDS} lines` });
    if (run !== undefined) return c.json(await takeRun(collector, body, options, reportOf(run)));
    const outcome = outcomeOf(collector.sources.post(body, { ...options, format: options.format ?? 'native' }));
    const { accepted, errors } = outcome;
    // With any line stored the answer is a success, or the sender would try again and count that line twice.
    if (accepted > 0 || !errors[0]) return c.json(outcome);
    return c.json({ error: `line ${errors[0].line}: ${errors[0].error}`, ...outcome }, 400);
  });
}
