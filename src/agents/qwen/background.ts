// Parks on a wake-up or a cron job, and on background subagents, shells and monitors, which end with a notification.
import { nextMatch } from '../kit/cron.ts';
import { pushBounded } from '../kit/decoding.ts';
import { asName, asObject, asSeconds, asText, type JsonObject } from '../kit/json.ts';
import type { Job, Row } from './chat-turns.ts';
import { scopedId, toolOf } from './shared.ts';

export const NOTIFICATION = '<task-notification>';

/** A session has one wake-up, whose delay is brought within these. */
const WAKEUP = 'wakeup';
const WAKEUP_SECONDS = { min: 60, max: 3600 };
const TASK_ID = /^[\w.:-]+$/;
const LAUNCHED_TASK =
  /^(?:Background agent launched successfully\.\ntask_id|(?:Background shell|Monitor) started\.\nid): ([\w.:-]{1,200})/;
const SCHEDULED_JOB = /^Scheduled (recurring job|one-shot task) ([\w-]{1,200}) \(([\d*,/ -]{9,200})\)/;
/** A job may fire this much early. */
const MAX_LEAD_MS = 90_000;
/** What follows a notification's header is the task's own text, which may quote any tag. */
const NOTIFIED_TASK =
  /(?:^|<\/task-notification>)\s*<task-notification>\s*(?:<kind>\w+<\/kind>\s*)?<task-id>([\w.:-]{1,200})<(\/task-id>\s*(?:<tool-use-id>[^<]*<\/tool-use-id>\s*)?<kind>monitor<\/kind>\s*<status>running<)?/g;

export function noteParkCall(call: string, name: unknown, args: unknown, { chat }: Row): void {
  const { tool, input } = toolOf(name, args);
  const isStop = tool === 'task_stop' || tool === 'cron_delete';
  const stops = isStop ? TASK_ID.exec(asName(input?.task_id ?? input?.id) ?? '')?.[0] : undefined;
  const wakesIn = tool === 'loop_wakeup' ? asSeconds(input?.delaySeconds) : undefined;
  if (stops === undefined && wakesIn === undefined) return;
  chat.intents ??= [];
  pushBounded(chat.intents, { call, stops, wakesIn }, 8);
}

/** A job's row does not name it, so its park promises no wake. */
function parkOnJob(job: Omit<Job, 'due'>, after: number, { id, scope, chat, emit }: Row): void {
  const due = nextMatch(job.schedule, after);
  if (due === undefined || scope.time === undefined) return;
  chat.jobs ??= [];
  pushBounded(chat.jobs, { ...job, due });
  const deadline_seconds = asSeconds(due - scope.time, 1000);
  emit({ type: 'parked', ...scope, id: `${id}:${job.park}`, park: job.park, kind: 'background', deadline_seconds });
}

/** For a call that succeeded. */
export function readParkResult(call: string, response: JsonObject, display: unknown, row: Row): void {
  const { scope, chat, emit } = row;
  const id = scopedId(scope, call);
  const { stops, wakesIn } = chat.intents?.find((each) => each.call === call) ?? {};
  if (stops !== undefined) {
    chat.jobs = chat.jobs?.filter(({ park }) => park !== stops);
    emit({ type: 'park_cancelled', ...scope, id, park: stops });
  }
  if (wakesIn !== undefined) {
    const deadline_seconds = Math.min(Math.max(wakesIn, WAKEUP_SECONDS.min), WAKEUP_SECONDS.max);
    // Esc calls a wake-up off and leaves no trace, so this kind of park, which promises no wake, is the true one.
    emit({ type: 'parked', ...scope, id, park: WAKEUP, kind: 'background', deadline_seconds });
  }
  const output = asText(asObject(response.response)?.output) ?? '';
  const [, kind, job, schedule] = SCHEDULED_JOB.exec(output) ?? [];
  if (job && schedule) parkOnJob({ park: job, schedule, recurs: kind === 'recurring job' }, scope.time ?? 0, row);
  const named = LAUNCHED_TASK.exec(output)?.[1];
  const park = named ?? (asObject(display)?.status === 'background' ? call : undefined);
  // Only a subagent's result has this display.
  const awaited = asObject(display)?.status === 'background' || undefined;
  if (park !== undefined) emit({ type: 'parked', ...scope, id, park, kind: 'background', awaited });
}

/** A notification that names no task is taken for the latest one's. */
export function readNotification(parts: JsonObject[], { id, scope, emit }: Row): void {
  const texts = parts.map(({ text }) => asText(text) ?? '').filter((text) => text.startsWith(NOTIFICATION));
  const notices = texts.flatMap((text) => [...text.matchAll(NOTIFIED_TASK)]);
  for (const [, park, isStillRunning] of notices.length > 0 ? notices : [[]]) {
    if (isStillRunning) continue;
    emit({ type: 'woken', ...scope, id: `${id}:${park ?? ''}`, park, kind: 'background' });
  }
}

/** The row of a timer that has fired: the job that fell due last, or else the wake-up. */
export function readTimer(row: Row): void {
  const { id, scope, chat, emit } = row;
  const now = scope.time ?? 0;
  const [job] = (chat.jobs ?? []).filter(({ due }) => due <= now + MAX_LEAD_MS).sort((a, b) => b.due - a.due);
  emit({ type: 'woken', ...scope, id, park: job?.park ?? WAKEUP });
  chat.jobs = chat.jobs?.filter((other) => other !== job);
  if (job?.recurs) parkOnJob(job, Math.max(now, job.due), row);
}
