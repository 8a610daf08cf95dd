import { once } from 'node:events';
import { type AddressInfo, createServer } from 'node:net';
import { join } from 'node:path';
import { expect, onTestFinished, test } from 'vitest';
import { runCli, spawnCli } from '../support/cli.ts';
import { startCollector } from '../support/collector.ts';
import { append, scratchFolder } from '../support/files.ts';
import { until } from '../support/until.ts';

const SILENT = { code: 0, signal: null, stdout: '', stderr: '' };
const request = (command = 'ls') =>
  JSON.stringify({ tool_input: { command }, session_id: 's', hook_event_name: 'PermissionRequest' });

/** Accepts connections and never answers. */
async function mute() {
  const server = createServer((socket) => socket.resume().on('error', () => {})).listen(0, '127.0.0.1');
  await once(server, 'listening');
  onTestFinished(() => void server.close());
  return { server, url: `http://127.0.0.1:${(server.address() as AddressInfo).port}` };
}

test.each([
  ['a payload', request()],
  ['a payload in UTF-16', Buffer.from(`\uFEFF${request()}\r\n`, 'utf16le')],
  ['the facts of a payload that is too large to post', request('x'.repeat(17 * 2 ** 20))],
])('hook forwards %s, with the token', async (_, input) => {
  const token = append(join(scratchFolder(), 'token'), 'sesame\r\n');
  const { url, collector } = await startCollector({ config: { token_file: token } });
  // On a busy machine the deadline may drop one.
  await until(async () => {
    expect(await runCli(['hook', 'codex', `--url=${url}`, '--token-file', token], { input })).toEqual(SILENT);
    expect(collector.sessions(false)).toMatchObject([{ id: 's', status: 'needs_input' }]);
  });
});

test.each(['', request()])('hook leaves although its input stays open and the collector hangs: %s', async (input) => {
  const { child, finished } = spawnCli(['hook', 'codex', '--url', (await mute()).url]);
  child.stdin.write(input);
  expect(await finished).toEqual(SILENT);
});

test.each([[[]], [['codex']], [['codex', '--nope']], [['codex', '--url']], [['codex', '--token-file', 'gone']]])(
  'hook is silent and succeeds with no collector and the arguments %j',
  async (args) => {
    const { server, url } = await mute();
    server.close();
    const options = { input: request(), env: { AGENT_STATE_METRICS_URL: url } };
    expect(await runCli(['hook', ...args], options)).toEqual(SILENT);
  },
);
