// A chat file has no row for a turn's end. A response with text is the end unless it is written again with tool calls.
import type { Outcome } from '../../events/event.ts';
import type { Emit } from '../kit/agent.ts';
import type { Scope } from '../kit/decoding.ts';
import { scopedId } from './shared.ts';

interface RowRef {
  id: string;
  time: number | undefined;
}

/** What the decoder remembers of one file. */
export interface Chat extends Omit<Scope, 'time'> {
  /** The name of Gemini's folder for the project, which stands in for an unknown `cwd`. */
  project?: string | undefined;
  cwd?: string | undefined;
  /** The session whose folder holds the file. */
  parent?: string | undefined;
  /** `resumed`: reported as over, but more work followed. `paused`: reported as idle, but not yet counted; only in saved states. */
  turn?: 'open' | 'resumed' | 'paused' | undefined;
  endedAt?: number | undefined;
  /** A user's row that the next may reveal as the summary of a compression. */
  prompt?: RowRef | undefined;
  /** A response that has shown no tool call so far. */
  answer?: (RowRef & { isEmpty: boolean }) | undefined;
  /** The latest response, and its tool calls that are over. */
  response?: (RowRef & { settled: string[] }) | undefined;
  lastPromptTokens?: number | undefined;
  /** The placeholder that is open for a response's tool calls. */
  awaited?: string | undefined;
  /** In a chat that is one document: the last message that was decoded. */
  lastRead?: RowRef | undefined;
}

export function scopeOf({ session, subagent }: Chat, time: number | undefined): Scope {
  return { session, subagent, time };
}

export function describe(chat: Chat, time: number | undefined, emit: Emit): void {
  const { cwd, project } = chat;
  emit({ type: 'session_info', ...scopeOf(chat, time), ...(cwd === undefined ? { project } : { cwd }) });
}

/** Work that follows a turn's reported end is dated after that end, or the fold would take it for part of the past. */
export function afterEnd({ turn, endedAt = 0 }: Chat, time: number | undefined): number | undefined {
  return turn === 'resumed' && time !== undefined ? Math.max(time, endedAt + 1) : time;
}

function dropAnswer(chat: Chat, time: number | undefined, emit: Emit): void {
  const { awaited: call } = chat;
  if (call !== undefined) emit({ type: 'tool_ended', ...scopeOf(chat, time), id: call, call });
  chat.awaited = undefined;
  chat.answer = undefined;
}

export function endTurn(chat: Chat, { id, time }: RowRef, outcome: Outcome, emit: Emit): void {
  dropAnswer(chat, time, emit);
  if (chat.turn === undefined) return;
  const scope = scopeOf(chat, time);
  emit({ type: 'turn_ended', ...scope, id: scopedId(scope, id), outcome });
  if (chat.turn !== 'open') emit({ type: 'activity', ...scope, state: 'idle' });
  chat.turn = undefined;
  chat.endedAt = time;
}

export function flushPrompt(chat: Chat, emit: Emit): void {
  const { prompt, answer } = chat;
  if (prompt === undefined) return;
  if (answer) endTurn(chat, answer, 'completed', emit);
  const scope = scopeOf(chat, prompt.time);
  describe(chat, prompt.time, emit);
  emit({ type: 'turn_started', ...scope, id: scopedId(scope, prompt.id) });
  chat.prompt = undefined;
  chat.turn = 'open';
}

/** Work after what looked like the end belongs to the same turn, which must not count again. */
export function continueTurn(chat: Chat, time: number | undefined, emit: Emit): void {
  dropAnswer(chat, time, emit);
  if (chat.subagent !== undefined || chat.turn === 'open' || chat.turn === 'resumed') return;
  chat.turn = 'resumed';
  emit({ type: 'activity', ...scopeOf(chat, afterEnd(chat, time)), state: 'busy' });
}

/** A response with no text has tool calls to come, and most versions write those only once they are over. */
export function flushAnswer(chat: Chat, emit: Emit): void {
  const { answer } = chat;
  if (answer === undefined || chat.turn === undefined) return;
  if (!answer.isEmpty) {
    endTurn(chat, answer, 'completed', emit);
  } else if (chat.awaited === undefined) {
    const scope = scopeOf(chat, afterEnd(chat, answer.time));
    const call = scopedId(scope, `awaited:${answer.id}`);
    chat.awaited = call;
    emit({ type: 'tool_started', ...scope, id: call, call, placeholder: true, may_ask: true });
  }
}
