import { parseTime } from '../../events/time.ts';
import { asAmount, asName, asObject, asSeconds, type JsonObject } from '../kit/json.ts';
import type { Row } from './state.ts';

const SLOTS = ['primary', 'secondary'] as const;
const MAX_RATIO = 100;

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
  thread.quotaResetsAt = undefined;
  for (const slot of SLOTS) {
    const window = asObject(limits[slot]);
    const percent = asAmount(window?.used_percent);
    if (window === undefined || percent === undefined) continue;
    const name = nameOf(window, slot);
    const resetsAt = resetOf(window, scope.time);
    if (percent >= 100 && resetsAt !== undefined) thread.quotaResetsAt = Math.max(resetsAt, thread.quotaResetsAt ?? 0);
    emit({
      type: 'quota',
      ...scope,
      window: limit === 'codex' ? name : `${limit}:${name}`,
      used_ratio: Math.min(percent / 100, MAX_RATIO),
      resets_at: resetsAt,
    });
  }
}
