// Qwen Code's processes. A terminal or editor session is in its registry, and a headless one has to be matched.
import { parseTime } from '../../events/time.ts';
import { BadRecord, type Channel, type Emit, type ProcessMatcher } from '../kit/agent.ts';
import { argumentsOf } from '../kit/command.ts';
import { requireName } from '../kit/decoding.ts';
import { asCount, asName } from '../kit/json.ts';

const QWEN = /(?:^|\/)(?:qwen|qwen-code\/(?:lib\/|dist\/)?(?:cli|cli-entry|index)\.js)$/;
const HEADLESS = /^(?:-p|--prompt|-o|--output-format)(?:=|$)/;
const SERVER = /^--(?:experimental-)?acp$/;
const YOLO = /(?:^| )(?:-y|--yolo|--approval-mode[ =]yolo)(?: |$)/;
/** On Linux, `procStart` is the boot's id and then the start in clock ticks. */
const CLOCK_TICKS = /^[0-9a-f-]+:(\d+)$/;

export const matcher: ProcessMatcher = {
  roleOf(command) {
    const words = argumentsOf(command, QWEN);
    if (!words) return undefined;
    if (words[0] === 'serve' || words.some((word) => SERVER.test(word))) return 'server';
    return words.some((word) => HEADLESS.test(word)) ? 'headless' : 'interactive';
  },
  prompts: {
    // At rest the title has no mark, and a title that the person has turned off looks the same.
    stateOf(title) {
      if (title.startsWith('✳')) return 'asking';
      return title.startsWith('◐') ? 'working' : undefined;
    },
    commandTools: ['run_shell_command'],
    runsWithoutSign: (command) => YOLO.test(command.join(' ')),
    sessionVariable: 'QWEN_CODE_SESSION_ID',
  },
};

interface Registration {
  entry?: { session: string; pid: number; startedAt: number | undefined } | undefined;
}

function endSession(state: Registration, emit: Emit): void {
  if (state.entry) emit({ type: 'session_ended', session: state.entry.session, pid: state.entry.pid });
  state.entry = undefined;
}

/** `sessions/<pid>.json`. Its `ipcToken` lets its holder send prompts to the session, so nothing here may read it. */
export const registry: Channel<Registration> = {
  name: 'registry',
  document: /(?:^|\/)sessions\/\d+(?:-[0-9a-f]{8})?\.json$/,
  recognises: (record) => 'qwenVersion' in record && 'sessionId' in record,
  start: () => ({}),
  decode(record, state, emit) {
    const session = requireName(record.sessionId, 'sessionId is not a name');
    const pid = asCount(record.pid);
    if (!pid) throw new BadRecord('pid is not a positive whole number');
    const startedAt = parseTime(record.startedAt);
    const isSameProcess = state.entry?.pid === pid && state.entry.startedAt === startedAt;
    if (isSameProcess && state.entry?.session === session) return true;
    // `/clear`, `/resume` and `/branch` swap the session in place. Another process here means that the last was killed.
    if (isSameProcess) endSession(state, emit);
    state.entry = { session, pid, startedAt };
    const namespace = asCount(record.pidNs);
    emit({
      type: 'session_started',
      session,
      time: isSameProcess ? undefined : startedAt,
      pid,
      pid_start: CLOCK_TICKS.exec(asName(record.procStart) ?? '')?.[1],
      pid_namespace: namespace ? `pid:[${namespace}]` : undefined,
      cwd: asName(record.cwd),
      mode: (record.kind ?? 'tui') === 'tui' ? 'interactive' : undefined,
    });
    return true;
  },
  removed: endSession,
};
