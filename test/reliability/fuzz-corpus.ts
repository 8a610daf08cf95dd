// Records of every format and channel: the fixtures, and inputs written by hand for those that have none.
import { readdirSync, readFileSync } from 'node:fs';
import { join } from 'node:path';
import { gunzipSync } from 'node:zlib';
import { decodeRequest } from '../../src/ingest/otlp-protobuf.ts';
import * as hermes from '../agents/hermes-support.ts';
import * as stella from '../agents/stella-support.ts';
import { fixture, hasRecordings, RECORDINGS } from '../support/recordings.ts';

export interface Sample {
  /** Some channels are known by their path. */
  path: string;
  format: string;
  records: object[];
}

const FORMAT = /claude-code|codex|gemini|opencode|stella|hermes/;
const text = 'some free text';

function recordsIn(content: string): object[] {
  return content.split('\n').flatMap((line) => {
    try {
      return [JSON.parse(line.replace(/^data:/, ''))];
    } catch {
      return [];
    }
  });
}

function samplesIn(folder: string): Sample[] {
  return readdirSync(folder, { recursive: true, encoding: 'utf8' })
    .filter((path) => /\.(jsonl|record|sse)$/.test(path) && FORMAT.test(path))
    .sort()
    .map((path) => ({
      path,
      format: FORMAT.exec(path)[0],
      records: recordsIn(readFileSync(join(folder, path), 'utf8')),
    }));
}

const tool = { tool_name: 'Bash', tool_use_id: 'c1', tool_input: { command: text, description: text } };
const hooks = [
  { hook_event_name: 'SessionStart', source: 'startup' },
  { hook_event_name: 'UserPromptSubmit', prompt: text },
  { hook_event_name: 'PreToolUse', ...tool },
  { hook_event_name: 'PermissionRequest', ...tool },
  { hook_event_name: 'Notification', notification_type: 'permission_prompt', message: text, title: text },
  { hook_event_name: 'PostToolUse', ...tool, tool_response: { stdout: text } },
  { hook_event_name: 'Stop', last_assistant_message: text },
  { hook_event_name: 'SessionEnd', reason: text },
].map((hook) => ({ session_id: 'hooked', turn_id: 't1', cwd: '/srv/shop', ...hook }));
const saved = (agent: string) => hooks.map((payload) => ({ agent, received_at: '2026-09-01T00:00:00Z', payload }));

const logs = (service: string, ...records: object[]) => {
  const pairs = (fields: object) =>
    Object.entries(fields).map(([key, stringValue]) => ({ key, value: { stringValue } }));
  const logRecords = records.map((fields) => ({ body: { stringValue: text }, attributes: pairs(fields) }));
  return {
    resourceLogs: [{ resource: { attributes: pairs({ 'service.name': service }) }, scopeLogs: [{ logRecords }] }],
  };
};
const logged = { 'conversation.id': 'logged', 'session.id': 'logged', 'event.timestamp': '2026-09-01T00:00:00Z' };
const tokens = { model: 'm-1', input_token_count: '90', output_token_count: '9' };

const work = [
  stella.stage(),
  stella.usage(),
  stella.toolStart('c1', { command: text }),
  stella.toolResult('c1', { ok: { content: text } }),
  stella.parked(),
  stella.woken,
  stella.child('started'),
  stella.fatal,
];
const part = (type: string, fields: object) => ({
  id: `prt_${type}`,
  sessionID: 'ses_1',
  messageID: 'msg_1',
  type,
  ...fields,
});
const parts = {
  step_start: part('step-start', {}),
  text: part('text', { text }),
  tool_use: part('tool', {
    tool: 'bash',
    callID: 'c1',
    state: { status: 'running', input: { command: text }, title: text },
  }),
  step_finish: part('step-finish', {
    reason: 'stop',
    cost: 0.1,
    tokens: { input: 9, output: 2, cache: { read: 1, write: 0 } },
  }),
};

const WRITTEN: Record<string, object[]> = {
  'native/events.jsonl': [
    { type: 'session_started', project: 'shop', mode: 'headless' },
    { type: 'turn_started', time: stella.T0 },
    { type: 'model_call', id: 'm1', model: 'm-1', input: 9, output: 2, cost_usd: 0.5, duration_seconds: 2 },
    { type: 'context', used: 10, window: 100 },
    { type: 'tool_started', call: 'c1', tool: 'bash', timeout_seconds: 5, detail: text },
    { type: 'tool_output', call: 'c1', detail: text },
    { type: 'input_requested', kind: 'question', detail: text },
    { type: 'parked', kind: 'poll', deadline_seconds: 60, detail: text },
    { type: 'woken', reason: text, polls: 2 },
    { type: 'quota', window: '5h', used_ratio: 0.5 },
    { type: 'tally', retries: 1, parks: 2, parks_woken: 1 },
    { type: 'turn_ended', outcome: 'failed' },
  ].map((event) => ({ session: 'n', ...event })),
  'claude-code/hooks.jsonl': saved('claude-code'),
  'claude-code/otlp.jsonl': [decodeRequest(gunzipSync(readFileSync(fixture('otlp/claude-code-logs.bin.gz'))))],
  'claude-code/sessions/4242.json': [
    {
      pid: 4242,
      sessionId: 'registered',
      cwd: '/srv/shop',
      startedAt: stella.T0,
      kind: 'interactive',
      status: 'waiting',
      waitingFor: text,
      name: text,
    },
  ],
  'codex/hooks.jsonl': saved('codex'),
  'codex/otlp.jsonl': [
    logs(
      'codex_exec',
      { ...logged, 'event.name': 'codex.user_prompt', prompt: text },
      { ...logged, 'event.name': 'codex.sse_event', 'event.kind': 'response.completed', ...tokens },
      {
        ...logged,
        'event.name': 'codex.tool_result',
        call_id: 'c1',
        tool_name: 'shell',
        arguments: text,
        output: text,
      },
    ),
  ],
  'gemini/otlp.jsonl': [
    logs('gemini-cli', { ...logged, 'event.name': 'gemini_cli.api_response', ...tokens, response_text: text }),
  ],
  'hermes/frames.jsonl': [
    ...hermes.opening(),
    hermes.frame('message.delta', { text }),
    hermes.frame('tool.start', { tool_id: 'c1', name: 'terminal', context: text }),
    hermes.frame('approval.request', { command: text, description: text }),
    hermes.tick(1, 500),
    hermes.frame('message.complete', { text, status: 'complete', ...hermes.usage(2, 900) }),
  ],
  'hermes/webhooks.jsonl': [
    hermes.hook('pre_llm_call', { user_message: text }),
    hermes.hook('pre_tool_call', {}, 'S', { tool_name: 'terminal', tool_input: { command: text } }),
    hermes.hook('pre_approval_request', { command: text, description: text }),
    hermes.call(500),
    hermes.hook('post_llm_call', { assistant_response: text }),
  ],
  'stella/stream.jsonl': stella.timed([...work, stella.end('run_complete')]),
  'stella/journal.jsonl': [
    stella.prompt,
    ...work.map((event) => stella.lane(event)),
    stella.laneStatus('waiting_input'),
  ],
  'stella/frames.jsonl': work.map((event, seq) => ({ seq, type: 'event', event })),
  'stella/server.jsonl': stella.timed([stella.served('turn_created'), stella.served('turn_settled', { error: text })]),
  [`stella/sessions/${stella.SESSION}.json`]: [stella.entry('in_progress')],
  'opencode/run.jsonl': Object.entries(parts).map(([type, part]) => ({
    type,
    timestamp: stella.T0,
    sessionID: 'ses_1',
    part,
  })),
  'opencode/events.jsonl': [
    { type: 'session.created', properties: { info: { id: 'ses_1', title: text, directory: '/srv/shop' } } },
    { type: 'session.status', properties: { sessionID: 'ses_1', status: { type: 'busy' } } },
    ...Object.values(parts).map((part) => ({ type: 'message.part.updated', properties: { sessionID: 'ses_1', part } })),
    { type: 'permission.asked', properties: { id: 'per_1', sessionID: 'ses_1', patterns: [text] } },
  ],
};

export const SAMPLES: Sample[] = [
  ...samplesIn(fixture('')),
  ...Object.entries(WRITTEN).map(([path, records]) => ({ path, format: path.split('/')[0], records })),
];

export const recordedSamples = () => (hasRecordings ? samplesIn(RECORDINGS) : []);

/** A copy in which `change` has had its say on every member, the innermost first. */
export function rewritten(
  record: object,
  change: (this: Record<string, unknown>, key: string, value: unknown) => unknown,
) {
  return JSON.parse(JSON.stringify(record), change);
}
