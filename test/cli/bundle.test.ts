import { readFileSync } from 'node:fs';
import { dirname, join } from 'node:path';
import { expect, test } from 'vitest';
import { startOtlpReceiver } from '../push/receiver.ts';
import { MAIN, runCli, spawnCollector } from '../support/cli.ts';
import { append, scratchFolder } from '../support/files.ts';
import { startGitHub } from '../support/github.ts';
import { fixture } from '../support/recordings.ts';
import { until } from '../support/until.ts';

test('the built collector finds the libraries that it loads only when they are used', async () => {
  const [github, receiver] = await Promise.all([startGitHub(), startOtlpReceiver()]);
  github.setRun({ repo: 'acme/app', id: 1, status: 'queued', jobs: [{ id: 2 }] });
  const settings = { github: { ...github.config, repositories: ['acme/app'] } };
  const config = append(join(scratchFolder(), 'config.yml'), [settings]);
  const env = { OTEL_EXPORTER_OTLP_ENDPOINT: receiver.url, OTEL_METRIC_EXPORT_INTERVAL: '100' };
  const { url } = await spawnCollector(['--config', config, '--push'], { env });

  await until(() => expect(receiver.pushes.at(-1)?.value('agent_ci_job_queued_timestamp_seconds')).toBeGreaterThan(0));
  expect(await (await fetch(`${url}/runbooks/AgentStalled`)).text()).toContain('Mitigation');
  const headers = { 'Content-Type': 'application/x-protobuf' };
  expect((await fetch(`${url}/v1/logs`, { method: 'POST', headers, body: Buffer.of(0x0a, 0) })).status).toBe(200);
});

test('it counts the same where Node may compile no code from strings', async () => {
  const args = ['replay', fixture('claude-code/subagent')];
  const strict = await runCli(args, { env: { NODE_OPTIONS: '--disallow-code-generation-from-strings' } });
  expect(strict).toEqual(await runCli(args));
  expect(strict.stdout).toContain('model_calls_total');
});

test('the licences of what is bundled go with it', () => {
  expect(readFileSync(join(dirname(MAIN), 'LICENSES.txt'), 'utf8')).toMatch(/^zod \S+ \(MIT\)\n\nMIT License/m);
});
