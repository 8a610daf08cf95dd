// Who a rollout file belongs to.
import { parseTime } from '../../events/time.ts';
import type { Origin } from '../kit/agent.ts';
import { requireName } from '../kit/decoding.ts';
import { asCount, asName, asObject, asText, type JsonObject } from '../kit/json.ts';
import { isChild, type Mode, type Row, scopeOf, type Thread } from './state.ts';

const THREAD_IN_NAME = /([0-9a-f]{8}(?:-[0-9a-f]{4}){3}-[0-9a-f]{12})\.jsonl(?:\.zst)?$/;
const HOME_IN_PATH = /^(.*)\/(?:sessions\/\d{4}\/\d\d\/\d\d|archived_sessions)\/[^/]+$/;
/** The oldest minor version seen to hold writer locks. For an older one, the free lock would read as a dead process. */
const LOCKS_SINCE_MINOR = 177;

/** The mode that a thread's `source` or a turn's trigger implies. */
export const MODES: ReadonlyMap<unknown, Mode> = new Map([
  ['exec', 'headless'],
  ['cli', 'interactive'],
  ['vscode', 'interactive'],
  ['user', 'interactive'],
]);

/** The file's name stands in for `session_meta`, in case that line is damaged. */
export function startThread({ path = '', session }: Origin): Thread {
  const named = THREAD_IN_NAME.exec(path)?.[1];
  const id = named ?? session;
  const home = HOME_IN_PATH.exec(path)?.[1];
  const open = { tools: [], questions: [], children: [] };
  return { id, session: id, role: 'main', described: false, ownsFile: named !== undefined, home, facts: {}, ...open };
}

/**
 * Codex names no pid, but whichever process has a thread open, a terminal or its shared background server, locks
 * this file. The process probe finds the session's process by it.
 */
function writerLockOf({ home, session }: Thread, version: unknown): string | undefined {
  const [major = 0, minor = 0] = (asText(version) ?? '').split('.').map(Number);
  const locks = home !== undefined && (major > 0 || minor >= LOCKS_SINCE_MINOR);
  return locks ? asName(`${home}/thread-writer-locks/${session}.lock`) : undefined;
}

function rootOf(meta: JsonObject, id: string, spawn: JsonObject | undefined): string {
  const parent = asName(meta.parent_thread_id) ?? asName(spawn?.parent_thread_id);
  if (parent === undefined && meta.thread_source === 'user') return id;
  const root = asName(meta.session_id);
  return root !== undefined && root !== id ? root : (parent ?? id);
}

export function describeThread({ payload, thread, scope, emit }: Row): void {
  const id = requireName(payload.id, 'session_meta has no id');
  const subagent = asObject(asObject(payload.source)?.subagent);
  thread.described = true;
  thread.id = id;
  thread.session = rootOf(payload, id, asObject(subagent?.thread_spawn));
  if (payload.thread_source === 'guardian_review' || subagent?.other === 'guardian') thread.role = 'auxiliary';
  else if (isChild(thread)) thread.role = 'subagent';

  if (isChild(thread) || asName(payload.forked_from_id) !== undefined) {
    thread.inheritance = {
      ownFrom: asCount(payload.subagent_history_start_ordinal),
      bornAt: parseTime(payload.timestamp) ?? scope.time,
      copying: false,
      inOlderTurn: false,
    };
  }
  if (asObject(payload.history_base)) {
    thread.inheritsTotal = true;
    thread.hasHistory = true;
  }

  thread.facts = {
    cwd: asName(payload.cwd),
    branch: asName(asObject(payload.git)?.branch),
    mode: MODES.get(payload.source),
    lock_file: writerLockOf(thread, payload.cli_version),
  };
  reportFacts({ thread, scope: scopeOf(thread, scope.time), emit });
}

/** A child gives only its folder, so that its calls find their project even if its file is read first. */
export function reportFacts({ thread, scope, emit }: Pick<Row, 'thread' | 'scope' | 'emit'>): void {
  const { session, subagent, time } = scope;
  const { cwd, branch, mode, model, lock_file } = thread.facts;
  if (isChild(thread)) emit({ type: 'session_info', session, subagent, time, cwd });
  else emit({ type: 'session_info', session, time, cwd, branch, mode, model, lock_file });
}
