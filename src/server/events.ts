import { FORMATS } from '../agents/index.ts';
import type { Collector } from '../collector/collector.ts';
import { MAX_NAME_LENGTH } from '../events/limits.ts';
import type { PostOptions } from '../ingest/posted.ts';
import { type App, readBody, refuse } from './http.ts';

function optionsOf({ format = 'native', stream, offset }: Record<string, string | undefined>): PostOptions {
  if (!FORMATS.includes(format)) refuse(400, `format: expected one of ${FORMATS.join(', ')}.`);
  if (stream !== undefined && (stream === '' || stream.length > MAX_NAME_LENGTH)) {
    refuse(400, `stream: expected 1 to ${MAX_NAME_LENGTH} characters.`);
  }
  if (offset === undefined) return { format, stream };
  if (stream === undefined || !/^\d{1,15}$/.test(offset)) refuse(400, 'offset: expected a byte count, and a stream.');
  return { format, stream, offset: Number(offset) };
}

export function addEventRoute(app: App, collector: Collector): void {
  app.post('/api/v1/events', async (c) => {
    const options = optionsOf(c.req.query());
    const { lines, badLines, unknownRecords, problems } = collector.sources.post(await readBody(c), options);
    const accepted = lines - badLines - unknownRecords;
    const errors = problems.map(({ line, cause }) => ({ line, error: cause }));
    const outcome = { accepted, unknown: unknownRecords, rejected: badLines, errors };
    // With any line stored the answer is a success, or the sender would try again and count that line twice.
    if (accepted > 0 || !errors[0]) return c.json(outcome);
    return c.json({ error: `line ${errors[0].line}: ${errors[0].error}`, ...outcome }, 400);
  });
}
