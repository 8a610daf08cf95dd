// Copilot CLI's processes. Each names itself in the folder of every session that it holds.
import { BadRecord, type Channel, type ProcessMatcher } from '../kit/agent.ts';
import { argumentsOf } from '../kit/command.ts';
import { requireName } from '../kit/decoding.ts';
import { asCount } from '../kit/json.ts';

const LOCK = /(?:^|\/)session-state\/([^/]+)\/inuse\.\d+\.lock$/;
const COPILOT = /(?:^|\/)(?:copilot(?:\.exe)?|@github\/copilot\/(?:npm-loader|index)\.js)$/;
const PROMPT = /^(?:-p|--prompt)(?:=|$)/;
const SERVER = /^--(?:acp|server|headless)$/;

interface Holder {
  path: string;
  held?: { session: string; pid: number };
}

/** `inuse.<pid>.lock` holds the pid. It is removed when the session is closed, and stays after a kill. */
export const lock: Channel<Holder> = {
  name: 'lock',
  document: LOCK,
  recognises: (_record, { path = '' }) => LOCK.test(path),
  start: ({ path = '' }) => ({ path }),
  decode({ value }, state, emit) {
    const session = requireName(LOCK.exec(state.path)?.[1], "the session's folder is not a name");
    const pid = asCount(value);
    if (!pid) throw new BadRecord('the pid is not a positive whole number');
    if (state.held?.pid === pid) return true;
    state.held = { session, pid };
    // It keeps the `.hold` file locked, which finds it even if its pid is a container's.
    emit({ type: 'session_started', session, pid, lock_file: state.path.replace(/lock$/, 'hold') });
    return true;
  },
  removed({ held }, emit) {
    if (held) emit({ type: 'session_ended', ...held });
  },
};

export const matcher: ProcessMatcher = {
  roleOf(command) {
    const words = argumentsOf(command, COPILOT);
    if (!words) return undefined;
    if (words.some((word) => PROMPT.test(word))) return 'headless';
    return words.some((word) => SERVER.test(word)) ? 'server' : 'interactive';
  },
};
