import { once } from 'node:events';
import { rmSync, symlinkSync } from 'node:fs';
import { createServer } from 'node:net';
import { expect, onTestFinished, test } from 'vitest';
import { append } from '../support/files.ts';
import { until } from '../support/until.ts';
import { followLogs, timed } from './support.ts';

const UNREADABLE = 'agent_exporter_unreadable_files';
type Logs = Awaited<ReturnType<typeof followLogs>>;

const KINDS: Record<string, (logs: Logs) => unknown> = {
  'named pipe': (logs) => logs.sh('mkfifo events.jsonl'),
  device: (logs) => symlinkSync('/dev/null', logs.live),
  socket(logs) {
    const server = createServer().listen(logs.live);
    onTestFinished(() => void server.close());
    return once(server, 'listening');
  },
};

test.each(Object.keys(KINDS).flatMap((kind) => ['events.jsonl', '', '*'].map((pattern) => [kind, pattern])))(
  'a %s that appears at "logs/%s" is reported once, until a file takes its place',
  async (kind, pattern) => {
    const logs = await followLogs(pattern);
    await KINDS[kind](logs);
    await until(async () => expect((await logs.running.metrics()).sum(UNREADABLE)).toBe(1));
    await logs.sum();
    expect(logs.running.logs).toMatchObject([{ file: logs.live, cause: expect.stringContaining(`it is a ${kind}`) }]);
    rmSync(logs.live);
    append(logs.live, timed(0, 1));
    expect([await logs.sum(), await logs.sum(UNREADABLE)]).toEqual([1, 0]);
  },
);

test("a pipe is reported at the start, and when it takes a log's place", async () => {
  const logs = await followLogs('events.jsonl');
  append(logs.live, timed(0, 1));
  await logs.sum();
  logs.sh('rm events.jsonl && mkfifo events.jsonl');
  expect(await logs.sum(UNREADABLE)).toBe(1);
  await logs.whileStopped();
  expect((await logs.running.metrics()).sum(UNREADABLE)).toBe(1);
});
