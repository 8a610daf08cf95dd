// Parks on background subagents and shells. Each is named by its task id, and ends with a notification.
import { pushBounded } from '../kit/decoding.ts';
import { asName, asObject, asText, type JsonObject } from '../kit/json.ts';
import type { Row } from './chat-turns.ts';
import { scopedId } from './shared.ts';

export const LAUNCHED = 'Background ';
export const NOTIFICATION = '<task-notification>';

const LAUNCHED_TASK = /^Background (?:agent launched successfully\.\ntask_id|shell started\.\nid): ([\w.:-]{1,200})/;
/** What follows a notification's header is the task's own text, which may quote any tag. */
const NOTIFIED_TASK = /(?:^|<\/task-notification>)\s*<task-notification>\s*<task-id>([\w.:-]{1,200})</g;

export function noteStopCall(call: string, input: unknown, { chat }: Row): void {
  const task = asName(asObject(input)?.task_id);
  if (task === undefined || !/^[\w.:-]+$/.test(task)) return;
  chat.stops ??= [];
  pushBounded(chat.stops, { call, task }, 8);
}

/** For a call that succeeded. */
export function readTaskResult(call: string, response: JsonObject, display: unknown, { scope, chat, emit }: Row): void {
  const id = scopedId(scope, call);
  const stopped = chat.stops?.find((each) => each.call === call);
  if (stopped) emit({ type: 'park_cancelled', ...scope, id, park: stopped.task });
  const named = LAUNCHED_TASK.exec(asText(asObject(response.response)?.output) ?? '')?.[1];
  const park = named ?? (asObject(display)?.status === 'background' ? call : undefined);
  if (park !== undefined) emit({ type: 'parked', ...scope, id, park, kind: 'background' });
}

/** A notification that names no task is taken for the latest one's. */
export function readNotification(parts: JsonObject[], { id, scope, emit }: Row): void {
  const texts = parts.map(({ text }) => asText(text) ?? '').filter((text) => text.startsWith(NOTIFICATION));
  const tasks = texts.flatMap((text) => [...text.matchAll(NOTIFIED_TASK)].map(([, task]) => task));
  for (const park of tasks.length > 0 ? tasks : [undefined]) {
    emit({ type: 'woken', ...scope, id: `${id}:${park ?? ''}`, park, kind: 'background' });
  }
}
