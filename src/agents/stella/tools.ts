// Tool calls, and the questions that a tool's result answers.
import { hashOfInput, requireName } from '../kit/decoding.ts';
import { asName, asObject, asSeconds, asText, type JsonObject } from '../kit/json.ts';
import { addOnce, type DecodeContext, LEAD, nextId, remove, scopeOf } from './run.ts';
import { beginWork, openTurn, SCOPE_REVIEW } from './turns.ts';

/** Lanes run side by side, and each numbers its own calls. */
function callKey(id: unknown, field: string, { lane }: DecodeContext): string {
  const name = requireName(id, `${field} is not a name`);
  return lane === undefined ? name : `${lane}\n${name}`;
}

export function readToolStart(event: JsonObject, ctx: DecodeContext): void {
  const { call_id, name, input } = asObject(event.call) ?? {};
  const call = callKey(call_id, 'call.call_id', ctx);
  const { timeout_secs, command, path } = asObject(input) ?? {};
  beginWork(ctx);
  ctx.run.failingLane = undefined;
  addOnce(ctx.run.openCalls, call);
  ctx.emit({
    type: 'tool_started',
    ...scopeOf(ctx),
    id: nextId(ctx, 'tool'),
    call,
    tool: asName(name),
    timeout_seconds: asSeconds(timeout_secs),
    detail: asText(command) ?? asText(path),
    input_hash: hashOfInput(input),
  });
}

export function readToolResult(event: JsonObject, ctx: DecodeContext): void {
  const call = callKey(event.call_id, 'call_id', ctx);
  const outcome = asObject(event.output)?.error == null ? 'ok' : 'error';
  if (ctx.run.turn === undefined) openTurn(ctx);
  remove(ctx.run.openCalls, call);
  ctx.emit({ type: 'tool_ended', ...scopeOf(ctx), id: nextId(ctx, 'result'), call, outcome });
}

function requestInput(ctx: DecodeContext, call: string, kind: 'question' | 'permission', detail?: string): void {
  beginWork(ctx);
  addOnce(ctx.run.openCalls, call);
  ctx.emit({ type: 'input_requested', ...scopeOf(ctx), request: call, call, kind, detail });
}

export function readQuestion(event: JsonObject, ctx: DecodeContext): void {
  requestInput(ctx, callKey(event.id, 'id', ctx), 'question', asText(event.question));
}

export function readHunkReview(event: JsonObject, ctx: DecodeContext): void {
  requestInput(ctx, callKey(asObject(event.proposal)?.id, 'proposal.id', ctx), 'permission');
}

export function readScopeReview(_event: JsonObject, ctx: DecodeContext): void {
  openTurn(ctx);
  ctx.run.scopeReviewLane = ctx.lane ?? LEAD;
  ctx.emit({ type: 'input_requested', ...scopeOf(ctx), request: SCOPE_REVIEW, kind: 'permission' });
}
