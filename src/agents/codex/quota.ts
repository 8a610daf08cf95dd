import { parseTime } from '../../events/time.ts';
import { asAmount, asName, asObject, asSeconds, type JsonObject } from '../kit/json.ts';
import { idOf, type Row } from './state.ts';

const SLOTS = ['primary', 'secondary'] as const;
const MAX_RATIO = 100;
const PARK = 'quota';

/** Plans put different windows in the same slot, so a window is named by its length. Some lengths are a minute short. */
function nameOf(window: JsonObject, slot: string): string {
  const minutes = asAmount(window.window_minutes);
  if (!minutes) return slot;
  if (minutes < 59) return `${Math.round(minutes)}m`;
  const hours = Math.round(minutes / 60);
  return hours % 24 === 0 ? `${hours / 24}d` : `${hours}h`;
}

function resetOf(window: JsonObject, now: number | undefined): number | undefined {
  const remaining = asSeconds(window.resets_in_seconds);
  const relative = remaining === undefined || now === undefined ? undefined : now + remaining * 1000;
  return parseTime(window.resets_at) ?? parseTime(relative);
}

export function reportQuota({ payload, thread, scope, emit }: Row): void {
  const limits = asObject(payload.rate_limits);
  if (!limits?.primary && !limits?.secondary) return;
  const limit = asName(limits.limit_id) ?? 'codex';
  if (limit === (thread.quotaLimit ?? limit)) thread.quotaResetsAt = undefined;
  const { session, subagent, time } = scope;
  for (const slot of SLOTS) {
    const window = asObject(limits[slot]);
    const percent = asAmount(window?.used_percent);
    if (window === undefined || percent === undefined) continue;
    const name = nameOf(window, slot);
    const resetsAt = resetOf(window, time);
    if (percent >= 100 && resetsAt !== undefined && resetsAt > (thread.quotaResetsAt ?? 0)) {
      thread.quotaResetsAt = resetsAt;
      thread.quotaLimit = limit;
    }
    emit({
      type: 'quota',
      session,
      subagent,
      time,
      window: limit === 'codex' ? name : `${limit}:${name}`,
      limit,
      used_ratio: Math.min(percent / 100, MAX_RATIO),
      resets_at: resetsAt,
    });
  }
}

/** Begins the wait for a used-up window, if its reset is known. Codex does not go on by itself after it. */
export function waitForQuota(row: Row): boolean {
  const { thread, scope, emit } = row;
  if (thread.quotaResetsAt === undefined || scope.time === undefined) return false;
  const remaining = asSeconds(thread.quotaResetsAt - scope.time, 1000);
  if (remaining === undefined) return false;
  thread.waitsForQuota = true;
  emit({
    type: 'parked',
    ...scope,
    id: idOf(row),
    park: PARK,
    kind: 'quota',
    deadline_seconds: remaining,
    needs_resume: true,
  });
  return true;
}

export function endQuotaWait(row: Row, type: 'woken' | 'park_cancelled'): void {
  const { thread, scope, emit } = row;
  if (thread.waitsForQuota) emit({ type, ...scope, id: idOf(row), park: PARK });
  thread.waitsForQuota = false;
}
