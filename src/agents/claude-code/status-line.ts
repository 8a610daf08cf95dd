// What the status line is told. It is also redrawn on a timer, so only a change may count as a sign of life.
import { parseTime } from '../../events/time.ts';
import type { Emit } from '../kit/agent.ts';
import type { Scope } from '../kit/decoding.ts';
import { asAmount, asCount, asName, asObject, type JsonObject } from '../kit/json.ts';
import { countsOf, withoutWindowSuffix } from './usage.ts';

const HOME_IN_PATH = /^(.+)\/projects\/[^/]+\/[^/]+$/;
/** Written as `~`, so that the `profile` label is the one that the same folder's files get. */
const USER_HOME = /^(?:\/root|(?:[A-Z]:)?\/(?:home|Users)\/[^/]+)(?=\/)/;
const MAX_RATIO = 100;

export interface StatusLineState {
  model?: string;
  used?: number;
}
type State = StatusLineState & Scope;

/** Hooks carry these two as well. */
export function readWindow(payload: JsonObject, state: State, emit: Emit): void {
  const { session, time } = state;
  const chosen = asName(asObject(payload.model)?.id ?? payload.model);
  const model = chosen && withoutWindowSuffix(chosen);
  if (model && model !== state.model) {
    state.model = model;
    emit({ type: 'session_info', session, time, model, fallback: true });
  }
  const window = asCount(asObject(payload.context_window)?.context_window_size);
  if (window) emit({ type: 'context', session, time, window });
}

export function readStatusLine(payload: JsonObject, state: State, emit: Emit): void {
  const { session, time } = state;
  emit({ type: 'session_info', session, time, mode: 'interactive' });

  const counts = countsOf(asObject(asObject(payload.context_window)?.current_usage) ?? {});
  const used = counts.input + counts.cache_read + counts.cache_write;
  if (used > 0 && used !== state.used) emit({ type: 'context', session, time, used, fallback: true });
  state.used = used;

  const path = asName(payload.transcript_path)?.replaceAll('\\', '/');
  const profile = HOME_IN_PATH.exec(path ?? '')?.[1]?.replace(USER_HOME, '~');
  for (const [window, value] of Object.entries(asObject(payload.rate_limits) ?? {})) {
    const limit = asObject(value);
    const percent = asAmount(limit?.used_percentage);
    if (percent === undefined || asName(window) === undefined) continue;
    const ratio = Math.min(percent / 100, MAX_RATIO);
    emit({ type: 'quota', session, time, profile, window, used_ratio: ratio, resets_at: parseTime(limit?.resets_at) });
  }
}
