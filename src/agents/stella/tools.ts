// Tool calls, and the questions that a tool's result answers.
import { hashOfInput, requireName } from '../kit/decoding.ts';
import { asName, asObject, asSeconds, asText, type JsonObject } from '../kit/json.ts';
import { actorOf, addOnce, type DecodeContext, LEAD, nextId, noteActor, remove, scopeOf } from './run.ts';
import { beginWork, openTurn, SCOPE_REVIEW } from './turns.ts';

/** Lanes and subagents run side by side, and each numbers its own calls. */
function callKey(id: unknown, field: string, { lane, delegate }: DecodeContext): string {
  const name = requireName(id, `${field} is not a name`);
  const owner = delegate ?? lane;
  return owner === undefined ? name : `${owner}\n${name}`;
}

/** A lead that is inside a tool does nothing else, so what comes meanwhile is a subagent's. */
function noteLeadWaiting({ run }: DecodeContext): void {
  if (run.openCalls.some((call) => !call.includes('\n'))) run.isLeadActing = undefined;
}

/** A subagent that is abandoned leaves its calls open, and they would excuse the lead's silence. */
export function endToolsOf(child: string, ctx: DecodeContext): void {
  for (const call of ctx.run.openCalls.filter((open) => open.startsWith(`${child}\n`))) {
    remove(ctx.run.openCalls, call);
    ctx.emit({ type: 'tool_ended', ...scopeOf(ctx), subagent: child, call });
  }
}

export function readToolStart(event: JsonObject, ctx: DecodeContext): void {
  const { call_id, name, input } = asObject(event.call) ?? {};
  noteActor(event, 'tools', ctx);
  const call = callKey(call_id, 'call.call_id', ctx);
  const { timeout_secs, command, path } = asObject(input) ?? {};
  beginWork(ctx);
  if (ctx.run.failingLane === actorOf(ctx)) ctx.run.failingLane = undefined;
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
  noteLeadWaiting(ctx);
}

export function readToolResult(event: JsonObject, ctx: DecodeContext): void {
  const unmarked = callKey(event.call_id, 'call_id', ctx);
  noteActor(event, 'tools', ctx);
  const marked = callKey(event.call_id, 'call_id', ctx);
  // A review is opened by an event that names no subagent.
  const call = !ctx.run.openCalls.includes(marked) && ctx.run.openCalls.includes(unmarked) ? unmarked : marked;
  const outcome = asObject(event.output)?.error == null ? 'ok' : 'error';
  if (ctx.run.turn === undefined) openTurn(ctx);
  remove(ctx.run.openCalls, call);
  ctx.emit({ type: 'tool_ended', ...scopeOf(ctx), id: nextId(ctx, 'result'), call, outcome });
  noteLeadWaiting(ctx);
}

function requestInput(ctx: DecodeContext, call: string, kind: 'question' | 'permission', detail?: string): void {
  beginWork(ctx);
  addOnce(ctx.run.openCalls, call);
  ctx.emit({ type: 'input_requested', ...scopeOf(ctx), request: call, call, kind, detail });
}

export function readQuestion(event: JsonObject, ctx: DecodeContext): void {
  const own = callKey(event.id, 'id', ctx);
  // A question names no subagent, but the tool that asks it did.
  const call = ctx.run.openCalls.findLast((open) => open === own || open.endsWith(`\n${own}`)) ?? own;
  requestInput(ctx, call, 'question', asText(event.question));
}

export function readHunkReview(event: JsonObject, ctx: DecodeContext): void {
  requestInput(ctx, callKey(asObject(event.proposal)?.id, 'proposal.id', ctx), 'permission');
}

export function readScopeReview(_event: JsonObject, ctx: DecodeContext): void {
  openTurn(ctx);
  ctx.run.scopeReviewLane = ctx.lane ?? LEAD;
  ctx.emit({ type: 'input_requested', ...scopeOf(ctx), request: SCOPE_REVIEW, kind: 'permission' });
}
