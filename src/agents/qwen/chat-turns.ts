// A chat file has no row for a turn's end. It ends with a response that calls no tool, or with calls that were cancelled.
import type { Outcome } from '../../events/event.ts';
import type { Emit } from '../kit/agent.ts';
import type { Scope } from '../kit/decoding.ts';

/** A cron job, and when it is next due. */
export interface Job {
  park: string;
  schedule: string;
  recurs: boolean;
  due: number;
}

/** What the decoder remembers of one file. */
export interface Chat {
  turn?: 'open' | 'failed' | undefined;
  /** The error that the open turn has met, until more work shows that it was retried. */
  error?: string | undefined;
  /** The latest response's calls that have no result yet, and how the others have ended. */
  batch?: { open: string[]; cancelled: number; finished: number } | undefined;
  /** What the latest calls that stop a background task or set a wake-up will do if they succeed. */
  intents?: { call: string; stops?: string | undefined; wakesIn?: number | undefined }[];
  jobs?: Job[] | undefined;
  isDescribed?: boolean;
}

/** One row, with all that its readers need. */
export interface Row {
  id: string;
  scope: Scope;
  chat: Chat;
  emit: Emit;
}

export function startTurn({ id, scope, chat, emit }: Row): void {
  emit({ type: 'turn_started', ...scope, id });
  chat.turn = 'open';
  chat.error = undefined;
  chat.batch = undefined;
}

export function endTurn({ id, scope, chat, emit }: Row, outcome: Outcome): void {
  if (chat.turn !== 'open') return;
  emit({ type: 'turn_ended', ...scope, id, outcome });
  chat.turn = outcome === 'failed' ? 'failed' : undefined;
  chat.error = undefined;
  chat.batch = undefined;
}

/** The main loop has called the model again, so an error before this was not final. */
export function noteAttempt({ scope, chat, emit }: Row): void {
  if (chat.error !== undefined) emit({ type: 'model_retry', ...scope, id: chat.error });
  chat.error = undefined;
  if (chat.turn === 'failed') chat.turn = undefined;
}

/** If a person cancels only some of a response's calls, the model is told, unless it was Esc that cancelled them. */
export function noteResult(row: Row, call: string, isCancelled: boolean): void {
  const { batch } = row.chat;
  if (!batch?.open.includes(call)) return;
  batch.open = batch.open.filter((each) => each !== call);
  batch[isCancelled ? 'cancelled' : 'finished']++;
  if (batch.open.length > 0 || batch.cancelled === 0) return;
  if (batch.finished === 0) endTurn(row, 'interrupted');
  else row.emit({ type: 'turn_may_be_over', ...row.scope, outcome: 'interrupted' });
}
