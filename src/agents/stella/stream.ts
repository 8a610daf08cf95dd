// `--output-format stream-json`: a headless run's stdout, piped, redirected or kept by the supervisor.
import { parseTime } from '../../events/time.ts';
import type { Channel } from '../kit/agent.ts';
import type { JsonObject } from '../kit/json.ts';
import { isKnownEvent, readEvent } from './events.ts';
import { type Run, type Scene, startRun } from './run.ts';
import { endRun, flushBeat } from './turns.ts';

/** Tags that other formats use too, with the fields of which one must be there to make them Stella's. */
const TELLTALES = new Map<unknown, readonly string[]>([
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
  recognises: (event) => isKnownEvent(event) && (TELLTALES.get(event.type)?.some((field) => field in event) ?? true),
  start: startRun,
  decode(event, run, emit) {
    const scene: Scene = { run, emit, time: parseTime(event.ts) };
    const isFirst = run.turn === undefined;
    if (!readEvent(event, scene)) return false;
    if (isFirst) emit({ type: 'session_info', session: run.session, time: scene.time, mode: 'headless' });
    if (endsRun(event, run)) endRun(scene);
    return true;
  },
  flush: flushBeat,
};
