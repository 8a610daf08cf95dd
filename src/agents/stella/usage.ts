import { BadRecord } from '../kit/agent.ts';
import { asAmount, asCount, asName, asSeconds, type JsonObject, tokensOf } from '../kit/json.ts';
import { actorOf, type DecodeContext, nextId, noteActor, scopeOf } from './run.ts';
import { beginWork, heartbeat } from './turns.ts';

export function readUsage(event: JsonObject, ctx: DecodeContext): void {
  const { run, emit, channel } = ctx;
  const prompt = tokensOf(event, 'input_tokens');
  const cached = tokensOf(event, 'cached_input_tokens');
  const written = tokensOf(event, 'cache_write_tokens');
  const output = tokensOf(event, 'output_tokens');
  const duration = asSeconds(event.duration_ms, 1000);
  noteActor(event, 'calls', ctx);
  // Other roles have small prompts of their own, and some of them run after the turn is over.
  const isWorker = (event.role ?? 'worker') === 'worker';
  if (isWorker || run.turn === undefined || run.turn === 'open') beginWork(ctx);

  if (run.failingLane === actorOf(ctx)) run.failingLane = undefined;
  run.calls++;
  run.lastCall = `${prompt}/${output}/${duration}`;
  run.sinceCall = {};
  const fields = scopeOf(ctx);
  emit({
    type: 'model_call',
    ...fields,
    id: nextId(ctx, 'call'),
    model: asName(event.model),
    role: fields.subagent !== undefined ? 'subagent' : isWorker ? 'main' : 'auxiliary',
    // Cache reads are inside the input count, and cache writes outside it.
    input: Math.max(0, prompt - cached),
    cache_read: cached,
    cache_write: written,
    output,
    cost_usd: asAmount(event.cost_usd),
    duration_seconds: duration,
    // Usage that Stella itself distrusts is counted, as a total, which leaves the context alone.
    calls: event.complete === false ? 1 : undefined,
    channel,
  });
}

/** The retry is counted later, by its own event. This one comes in time to show that the agent is alive. */
export function readFailedAttempt(event: JsonObject, ctx: DecodeContext): void {
  noteActor(event, 'calls', ctx);
  heartbeat(ctx);
  ctx.run.failingLane = actorOf(ctx);
}

/** Stands in for every `retry` of a call that never succeeded. */
export function readRetriesExhausted(event: JsonObject, ctx: DecodeContext): void {
  const attempts = asCount(event.attempts);
  if (attempts === undefined) throw new BadRecord('attempts is not a whole number');
  heartbeat(ctx);
  ctx.run.failingLane = undefined;
  ctx.emit({ type: 'tally', ...scopeOf(ctx), id: nextId(ctx, 'tally'), retries: Math.max(0, attempts - 1) });
}

/** The budget beside it is the compaction trigger, not the model's window. */
export function readCompaction(event: JsonObject, ctx: DecodeContext): void {
  heartbeat(ctx);
  const id = nextId(ctx, 'compaction');
  ctx.emit({ type: 'compaction', ...scopeOf(ctx), id, used: asCount(event.after_tokens) });
}
