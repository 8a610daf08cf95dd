// `calls.jsonl.record`: calls outside the conversation, such as the one that writes a compaction's summary.
import { parseTime } from '../../events/time.ts';
import type { Channel } from '../kit/agent.ts';
import type { Scope } from '../kit/decoding.ts';
import { asName, asObject } from '../kit/json.ts';
import { describeSession } from './turns.ts';
import { reportCall, type UsageState, withoutWindowSuffix } from './usage.ts';

const RECORDER = 'model-calls';

interface State extends Scope, UsageState {
  /** Only the row for the request names the model. */
  sentModel?: string | undefined;
}

export const callRecord: Channel<State> = {
  name: 'call-record',
  recognises: (row) => row.agentId === RECORDER && typeof row.sessionId === 'string',
  start: (origin) => ({ session: origin.session }),
  decode(row, state, emit) {
    const attachment = asObject(row.attachment);
    // The other rows are copies of the messages that were sent and received.
    if (attachment?.type !== 'model_call') return row.agentId === RECORDER;
    state.session = asName(row.sessionId) ?? state.session;
    state.time = parseTime(row.timestamp) ?? state.time;
    const sentModel = asName(asObject(attachment.sent)?.model);
    if (sentModel !== undefined) state.sentModel = withoutWindowSuffix(sentModel);
    const came = asObject(attachment.came);
    const usage = asObject(came?.usage);
    if (usage === undefined) return true;
    // This file may be read before the transcript, and the call is counted under the session's project.
    describeSession(row, { ...state, subagent: RECORDER }, emit);
    const alias = asName(came?.requestId);
    reportCall({ id: alias ?? asName(row.uuid), alias, model: state.sentModel, role: 'auxiliary' }, usage, state, emit);
    return true;
  },
};
