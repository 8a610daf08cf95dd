// Parks on a wake-up, and on background subagents and shells, which are named by task id and end with a notification.
import { pushBounded } from '../kit/decoding.ts';
import { asName, asObject, asSeconds, asText, type JsonObject } from '../kit/json.ts';
import type { Row } from './chat-turns.ts';
import { scopedId, toolOf } from './shared.ts';

export const LAUNCHED = 'Background ';
export const NOTIFICATION = '<task-notification>';

/** A session has one wake-up, whose delay is brought within these. */
const WAKEUP = 'wakeup';
const WAKEUP_SECONDS = { min: 60, max: 3600 };
const TASK_ID = /^[\w.:-]+$/;
const LAUNCHED_TASK = /^Background (?:agent launched successfully\.\ntask_id|shell started\.\nid): ([\w.:-]{1,200})/;
/** What follows a notification's header is the task's own text, which may quote any tag. */
const NOTIFIED_TASK =
  /(?:^|<\/task-notification>)\s*<task-notification>\s*(?:<kind>\w+<\/kind>\s*)?<task-id>([\w.:-]{1,200})</g;

export function noteParkCall(call: string, name: unknown, args: unknown, { chat }: Row): void {
  const { tool, input } = toolOf(name, args);
  const stops = tool === 'task_stop' ? TASK_ID.exec(asName(input?.task_id) ?? '')?.[0] : undefined;
  const wakesIn = tool === 'loop_wakeup' ? asSeconds(input?.delaySeconds) : undefined;
  if (stops === undefined && wakesIn === undefined) return;
  chat.intents ??= [];
  pushBounded(chat.intents, { call, stops, wakesIn }, 8);
}

/** For a call that succeeded. */
export function readParkResult(call: string, response: JsonObject, display: unknown, { scope, chat, emit }: Row): void {
  const id = scopedId(scope, call);
  const { stops, wakesIn } = chat.intents?.find((each) => each.call === call) ?? {};
  if (stops !== undefined) emit({ type: 'park_cancelled', ...scope, id, park: stops });
  if (wakesIn !== undefined) {
    const deadline_seconds = Math.min(Math.max(wakesIn, WAKEUP_SECONDS.min), WAKEUP_SECONDS.max);
    // Esc calls a wake-up off and leaves no trace, so this kind of park, which promises no wake, is the true one.
    emit({ type: 'parked', ...scope, id, park: WAKEUP, kind: 'background', deadline_seconds });
  }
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

/** The row of a timer that has fired. */
export function readTimer({ id, scope, emit }: Row): void {
  emit({ type: 'woken', ...scope, id, park: WAKEUP });
}
