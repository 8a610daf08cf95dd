import { cpSync, readdirSync, readFileSync } from 'node:fs';
import { join } from 'node:path';
import { expect, test } from 'vitest';
import { runCli, spawnCli, spawnCollector } from '../support/cli.ts';
import { scratchFolder } from '../support/files.ts';
import { inRepository } from '../support/generated.ts';
import { fixture } from '../support/recordings.ts';
import { promtool } from '../support/stack.ts';
import { until } from '../support/until.ts';

const read = (path: string) => readFileSync(inRepository(path), 'utf8');
const README = read('README.md');

test("the README's commands work, and its Prometheus config loads the rules that they write", async () => {
  const home = scratchFolder();
  cpSync(fixture('claude-code/subagent'), join(home, '.claude'), { recursive: true });
  const { url } = await spawnCollector([], { home });
  const options = { home, env: { AGENT_STATE_METRICS_URL: url } };
  const commands = [...README.matchAll(/^agent-state-metrics (.*?) +#/gm)].map(([, line]) => line);
  expect(commands.length).toBeGreaterThan(4);
  for (const command of commands) {
    const args = command
      .replace('~', home)
      .replace(/:\d{4}\b/, ':0')
      .split(' ');
    if (args[0] === 'demo') {
      const demo = spawnCli(args, options);
      await until(() => expect(demo.output.stdout).toContain('Ready'));
      demo.child.kill('SIGINT');
      expect((await demo.finished).code).toBe(0);
    } else {
      expect(await runCli(args, options), command).toMatchObject({ code: 0, stdout: expect.stringMatching(/\w/) });
    }
  }
  const rules = readdirSync(join(home, 'monitoring/alerts')).map((name) => `monitoring/alerts/${name}`);
  const files = Object.fromEntries(rules.map((path) => [path, readFileSync(join(home, path), 'utf8')]));
  files['prometheus.yml'] = /```yaml\n([^`]+)/.exec(README)?.[1];
  const checked = await promtool(['check', 'config', 'prometheus.yml'], { files });
  expect(checked).toMatchObject({ code: 0, output: expect.stringContaining('sessions.yml') });
});

test("the README's npm commands are scripts of the package", () => {
  const { scripts } = JSON.parse(read('package.json'));
  expect([...README.matchAll(/^npm (\w+)/gm)].map(([, name]) => name in scripts)).toEqual([true, true]);
});

test('every command has help with an example', async () => {
  const listed = [...(await runCli(['--help'])).stdout.matchAll(/^ {2}([a-z]+) /gm)].map(([, name]) => name);
  expect(listed).toEqual(expect.arrayContaining(['serve', 'replay', 'wait', 'hook', 'demo']));
  for (const name of listed.filter((each) => each !== 'help')) {
    expect((await runCli([name, '--help'])).stdout, name).toMatch(/Examples?:\n.*agent-state-metrics /);
  }
});
