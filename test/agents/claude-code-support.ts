// Claude Code's rows, for behaviour that no recording shows.
import { readFileSync } from 'node:fs';
import { join } from 'node:path';
import { append, scratchFolder } from '../support/files.ts';
import { fixture } from '../support/recordings.ts';

export const claudeFixture = (path: string) => fixture(`claude-code/${path}`);
export const rowsOf = (path: string) =>
  readFileSync(claudeFixture(path), 'utf8')
    .split('\n')
    .filter(Boolean)
    .map((line) => JSON.parse(line));

export const MINUTE = 60;
/** Epoch milliseconds, `seconds` into the made-up session. */
export const at = (seconds: number) => Date.parse('2026-03-02T12:00:00Z') + seconds * 1000;

export const row = (type: string, seconds: number, fields = {}) => ({
  type,
  sessionId: 's',
  uuid: `${type}-${seconds}`,
  timestamp: new Date(at(seconds)).toISOString(),
  cwd: '/home/dev/shop',
  entrypoint: 'sdk-cli',
  ...fields,
});

export const prompt = (seconds: number, content = 'Go', fields = {}) =>
  row('user', seconds, { message: { content }, ...fields });

export const response = (seconds: number, message = {}, fields = {}) =>
  row('assistant', seconds, {
    message: {
      id: `msg_${seconds}`,
      model: 'claude-sonnet-4-5',
      usage: { input_tokens: 100, output_tokens: 10 },
      ...message,
    },
    ...fields,
  });

export const answer = (seconds: number) => response(seconds, { stop_reason: 'end_turn' });

export const toolUse = (seconds: number, name: string, input = {}) =>
  response(seconds, { content: [{ type: 'tool_use', id: `call_${seconds}`, name, input }] });

/** A tool call, and its result a second later. */
export const toolCall = (seconds: number, name: string, input: object, toolUseResult: unknown, isError = false) => [
  toolUse(seconds, name, input),
  row('user', seconds + 1, {
    message: { content: [{ type: 'tool_result', tool_use_id: `call_${seconds}`, is_error: isError }] },
    toolUseResult,
  }),
];

/** A line of stream-json. */
export const printed = (type: string, seconds: number, fields = {}) => ({
  type,
  session_id: 's',
  uuid: `printed-${type}-${seconds}`,
  written_at: new Date(at(seconds)).toISOString(),
  ...fields,
});

export const registryEntry = (seconds: number, fields = {}) => ({
  pid: 7,
  sessionId: 's',
  startedAt: at(-1),
  entrypoint: 'cli',
  statusUpdatedAt: at(seconds),
  ...fields,
});

export function homeWith(files: Record<string, (object | string)[]>) {
  const home = scratchFolder();
  for (const [path, records] of Object.entries(files)) append(join(home, path), records);
  return home;
}
