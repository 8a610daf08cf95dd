import { existsSync, readFileSync } from 'node:fs';
import { join } from 'node:path';
import { expect, test } from 'vitest';
import { runCli } from '../support/cli.ts';
import { append, scratchFolder } from '../support/files.ts';

test("generate writes the config's thresholds, job and runbook base", async () => {
  const home = scratchFolder();
  append(
    join(home, 'my.yml'),
    'alerts: { job: agents, runbook_url: "https://wiki.example/on-call/", down: { for: 90s } }',
  );

  expect(await runCli(['generate', '--out', 'new/out', '--config', 'my.yml'], { home })).toMatchObject({ code: 0 });

  const rules = readFileSync(join(home, 'new/out/alerts/collector.yml'), 'utf8');
  expect(rules).toMatch(/up\{job="agents"\} == 0\s+unless .*\s+for: 1m30s/);
  expect(rules).toContain('https://wiki.example/on-call/AgentExporterDown');
  expect(readFileSync(join(home, 'new/out/deploy/prometheus.yml'), 'utf8')).toContain('job_name: agents');
});

test('generate keeps an edited alertmanager.yml unless forced', async () => {
  const home = scratchFolder();
  const edited = append(join(home, 'deploy/alertmanager.yml'), 'mine');

  expect((await runCli(['generate', '--out', '.'], { home })).stdout).toMatch(/Kept +deploy.alertmanager.yml.*--force/);
  expect(readFileSync(edited, 'utf8')).toBe('mine');

  await runCli(['generate', '--out', '.', '--force'], { home });
  expect(readFileSync(edited, 'utf8')).toContain('inhibit_rules');
});

test.each([
  ['context_ratio: 90', 'my.yml:2: alerts.context_ratio: expected a ratio'],
  ['selector: env=prod', 'my.yml:2: alerts.selector: expected label matchers'],
  ['stalled: { for: soon }', 'my.yml:2: alerts.stalled.for: expected a duration'],
])('generate names the fault in "%s" and writes nothing', async (line, message) => {
  const home = scratchFolder();
  append(join(home, 'my.yml'), `alerts:\n  ${line}\n`);

  const result = await runCli(['generate', '--out', 'out', '--config', 'my.yml'], { home });

  expect(result).toMatchObject({ code: 1, stderr: expect.stringContaining(message) });
  expect(existsSync(join(home, 'out'))).toBe(false);
});

test('generate says which file it cannot write', async () => {
  const file = append(join(scratchFolder(), 'a-file'), 'text');
  const result = await runCli(['generate', '--out', file]);
  expect(result).toMatchObject({ code: 1, stderr: expect.stringMatching(/^error: cannot write .*a-file/) });
});
