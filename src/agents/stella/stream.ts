// `--output-format stream-json`: a headless run's stdout, piped, redirected or kept by the supervisor.
import { parseTime } from '../../events/time.ts';
import type { Channel } from '../kit/agent.ts';
import type { JsonObject } from '../kit/json.ts';
import { READERS, readEvent, resemblesTurnEdge } from './events.ts';
import { type DecodeContext, type Run, startRun } from './run.ts';
import { endRun, flushHeartbeat } from './turns.ts';

/** Types that other formats use too. Such a record is Stella's only if it has one of these fields. */
const DISTINGUISHING_FIELDS = new Map<unknown, readonly string[]>([
  ['text', ['text', 'delta']],
  ['text_delta', ['text', 'delta']],
  ['reasoning', ['text', 'delta']],
  ['stage', ['name']],
  ['error', ['retryable']],
  ['retry', ['attempt']],
  ['tool_start', ['call']],
  ['tool_result', ['call_id']],
  ['compaction', ['before_tokens']],
  ['loop_detected', ['repeats']],
  ['pr', ['url']],
  ['commit', ['ts']],
  ['complete', ['cost_usd']],
  ['turn_complete', ['cost_usd']],
]);

function endsRun({ type, retryable }: JsonObject, run: Run): boolean {
  return (
    type === 'complete' || type === 'run_complete' || (type === 'error' && retryable === false && run.turn === 'failed')
  );
}

export const stream: Channel<Run> = {
  name: 'stream',
  recognises: (event) =>
    READERS.has(event.type) && (DISTINGUISHING_FIELDS.get(event.type)?.some((field) => field in event) ?? true),
  start: startRun,
  resemblesTurnEdge,
  decode(event, run, emit) {
    const ctx: DecodeContext = { run, emit, time: parseTime(event.ts) };
    const isFirst = run.turn === undefined;
    if (!readEvent(event, ctx)) return false;
    if (isFirst) emit({ type: 'session_info', session: run.session, time: ctx.time, mode: 'headless' });
    if (endsRun(event, run)) endRun(ctx);
    return true;
  },
  flush: flushHeartbeat,
};
