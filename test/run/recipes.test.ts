// The recipes' own commands, run from the bundle alone against a collector that wants a token and sees no file of theirs.
import { execFile } from 'node:child_process';
import { once } from 'node:events';
import { chmodSync, existsSync, readFileSync } from 'node:fs';
import { createServer } from 'node:http';
import { join } from 'node:path';
import { setTimeout as delay } from 'node:timers/promises';
import { promisify } from 'node:util';
import { expect, onTestFinished, test } from 'vitest';
import { parse } from 'yaml';
import { runCli } from '../support/cli.ts';
import { startCollector } from '../support/collector.ts';
import { append, scratchFolder } from '../support/files.ts';
import { inRepository } from '../support/generated.ts';
import { hostHas } from '../support/host.ts';
import { RECORDINGS, scenariosOf } from '../support/recordings.ts';
import { condaProgram } from '../support/stack/obtain.ts';
import { startPrometheus } from '../support/stack.ts';
import { until } from '../support/until.ts';

const exec = promisify(execFile);
const WORKFLOW = inRepository('deploy/github/agent.yml');
const streamOf = (name: string) => join(RECORDINGS, 'claude-code', name, 'stream-1.jsonl');
const resultOf = (name: string) =>
  readFileSync(streamOf(name), 'utf8')
    .trim()
    .split('\n')
    .map((line) => JSON.parse(line))
    .findLast(({ type }) => type === 'result');
const actionlint = await condaProgram('actionlint');

async function pack() {
  const archive = join(scratchFolder(), 'bundle.tar.gz');
  const { stdout } = await exec(process.execPath, [inRepository('scripts/pack-bundle.mjs'), archive]);
  return { archive, sha256: stdout.split(' ')[0] };
}

async function unpacked() {
  const folder = scratchFolder();
  await exec('tar', ['-xzf', (await pack()).archive, '-C', folder]);
  return folder;
}

/** With `token_file` set, being on this host admits nobody. */
async function central(home = scratchFolder(), listen = '127.0.0.1:0') {
  const [all, report] = ['all', 'report'].map((name) => append(join(scratchFolder(), name), `for-${name}\n`));
  const config = { listen, token_file: all, tokens: [{ file: report, scopes: ['report'] }] };
  const collector = await startCollector({ home, config });
  const headers = { Authorization: 'Bearer for-all' };
  const sessions = async () =>
    (await (await fetch(`${collector.url}/api/v1/sessions?details=true`, { headers })).json()).sessions;
  const cost = async () => (await collector.metrics(headers)).sum('model_cost_usd_total');
  return { ...collector, sessions, cost, tokenFile: report };
}

/** A machine whose `claude` notes its last argument and prints a real recording. */
function machine(recording: string) {
  const [bin, home] = [scratchFolder(), scratchFolder()];
  const script = `#!/bin/sh\nfor last; do :; done\nprintf %s "$last" > "$HOME/prompt"\ncat '${streamOf(recording)}'\n`;
  chmodSync(append(join(bin, 'claude'), script), 0o755);
  return { PATH: `${bin}:${process.env.PATH}`, HOME: home };
}

async function listen(handler) {
  const server = createServer(handler).listen(0, '127.0.0.1');
  await once(server, 'listening');
  onTestFinished(() => void server.close().closeAllConnections());
  return `http://127.0.0.1:${server.address().port}`;
}

test.runIf(hostHas('actionlint', actionlint !== undefined))('the workflow passes actionlint', async () => {
  expect(await exec(actionlint, [WORKFLOW])).toEqual({ stdout: '', stderr: '' });
});

test("the workflow's steps report a job, and take no prompt or branch for a command", async () => {
  const [collector, { archive, sha256 }] = await Promise.all([central(), pack()]);
  const prompt = '--help "; touch ran; $(touch ran)';
  const temp = scratchFolder();
  const context = {
    'runner.temp': temp,
    'inputs.prompt': prompt,
    'vars.AGENT_STATE_METRICS_URL': collector.url,
    'vars.AGENT_STATE_METRICS_BUNDLE_URL': await listen((_request, response) => response.end(readFileSync(archive))),
    'vars.AGENT_STATE_METRICS_BUNDLE_SHA256': sha256,
    'secrets.AGENT_STATE_METRICS_TOKEN': 'for-report',
    'secrets.ANTHROPIC_API_KEY': 'unused',
  };
  const runner = {
    ...machine('parallel-tools'),
    RUNNER_TEMP: temp,
    GITHUB_WORKFLOW_REF: 'acme/shop/.github/workflows/agent.yml@refs/heads/$(touch ran)',
    GITHUB_JOB: 'agent',
    GITHUB_SERVER_URL: 'https://github.example',
    GITHUB_REPOSITORY: 'acme/shop',
    GITHUB_RUN_ID: '7',
  };
  const fill = (text: string) => text.replace(/\$\{\{ (\S+) }}/g, (_all, name) => context[name]);
  for (const step of parse(readFileSync(WORKFLOW, 'utf8')).jobs.agent.steps) {
    expect(step.run ?? '').not.toContain('${{');
    if (!step.run || step.name === 'Install the agent') continue;
    const env = Object.fromEntries(Object.entries(step.env).map(([name, value]) => [name, fill(value)]));
    const options = { cwd: fill(step['working-directory'] ?? runner.HOME), env: { ...runner, ...env } };
    expect((await exec('bash', ['--norc', '-e', '-c', step.run], options)).stderr).toBe('');
  }
  expect(readFileSync(join(runner.HOME, 'prompt'), 'utf8')).toBe(prompt);
  expect(existsSync(join(runner.HOME, 'ran'))).toBe(false);
  const link = 'https://github.example/acme/shop/actions/runs/7';
  const job = `${runner.GITHUB_WORKFLOW_REF}/agent`;
  expect(await collector.sessions()).toMatchObject([{ status: 'idle', exit_code: 0, user: 'ci', link, job }]);
  expect(await collector.cost()).toBeCloseTo(resultOf('parallel-tools').total_cost_usd, 9);
});

test("the Job's command reports a job", async () => {
  const [collector, bundle] = await Promise.all([central(), unpacked()]);
  const [container] = parse(readFileSync(inRepository('deploy/kubernetes/agent-job.yaml'), 'utf8')).spec.template.spec
    .containers;
  const { value: address } = container.env.find(({ name }) => name === 'AGENT_STATE_METRICS_URL');
  expect(readFileSync(inRepository('docs/fleet.md'), 'utf8')).toContain(`Jobs report to \`${address}\``);
  const values = {
    AGENT_STATE_METRICS_URL: collector.url,
    AGENT_STATE_METRICS_TOKEN_FILE: collector.tokenFile,
    NAMESPACE: 'agents',
    POD: 'agent-x1',
  };
  const env = Object.fromEntries(container.env.map(({ name }) => [name, values[name]]));
  const [file, ...args] = [...container.command, ...container.args].map((word) =>
    word.replace('/opt/agent-state-metrics', bundle).replace(/\$\((\w+)\)/g, (_all, name) => env[name]),
  );
  const { stderr } = await exec(file, args, { cwd: scratchFolder(), env: { ...machine('subagent'), ...env } });
  expect(stderr).toBe('');
  const link = 'https://console.example.com/namespaces/agents/pods/agent-x1';
  expect(await collector.sessions()).toMatchObject([{ exit_code: 0, project: 'shop', job: 'agents/nightly', link }]);
  expect(await collector.cost()).toBeCloseTo(resultOf('subagent').total_cost_usd, 9);
});

test("a job's whole cost reaches increase(), though the collector is away from its start until well after its exit", async () => {
  const [home, bundle] = [scratchFolder(), await unpacked()];
  const before = await startCollector({ home });
  const prometheus = await startPrometheus({ targets: [before.url] });
  await before.stop();

  const tokenFile = append(join(scratchFolder(), 'token'), 'for-report\n');
  const env = machine('long-bash-print');
  const flags = ['--url', before.url, '--token-file', tokenFile, '--job', 'nightly', '--format', 'claude-code'];
  const job = exec(process.execPath, [join(bundle, 'dist/cli/main.js'), 'run', ...flags, '--', 'claude'], {
    cwd: env.HOME,
    env,
  });
  await until(() => expect(existsSync(join(env.HOME, 'prompt'))).toBe(true));
  // Longer than a run that is no job would wait.
  await delay(3500);
  const tokens = [{ file: tokenFile, scopes: ['report'] }];
  await startCollector({ home, config: { listen: new URL(before.url).host, tokens } });
  expect((await job).stderr).toBe('');

  const { total_cost_usd } = resultOf('long-bash-print');
  const sumOf = async (query: string) => (await prometheus.query(`sum(${query})`))[0]?.value;
  await until(async () => expect(await sumOf('model_cost_usd_total')).toBeCloseTo(total_cost_usd, 9));
  // At the moment of a scrape, there is nothing for it to extrapolate.
  const [{ value: scrapedAt }] = await prometheus.query('timestamp(model_cost_usd_total)');
  expect(await sumOf(`increase(model_cost_usd_total[5m] @ ${scrapedAt})`)).toBeCloseTo(total_cost_usd, 6);
}, 60_000);

test('hook works from the bundle too', async () => {
  const [collector, bundle] = await Promise.all([central(), unpacked()]);
  const args = ['dist/cli/main.js', 'hook', 'codex', '--url', collector.url, '--token-file', collector.tokenFile];
  // It gives up after 750 ms, which a busy machine can use up.
  await until(async () => {
    const hook = exec(process.execPath, args, { cwd: bundle, env: { HOME: scratchFolder() } });
    hook.child.stdin.end(JSON.stringify({ session_id: 'a', hook_event_name: 'SessionStart' }));
    await hook;
    expect(await collector.sessions()).toMatchObject([{ id: 'a' }]);
  });
});

// That one resumes a session, so its total includes turns that were no part of the job.
const FINISHED = scenariosOf('claude-code').filter(
  (name) => name !== 'context-1m' && existsSync(streamOf(name)) && resultOf(name),
);

test.each(FINISHED)("a job's cost is Claude Code's own total: %s", async (name) => {
  const collector = await central();
  const flags = ['--url', collector.url, '--token-file', collector.tokenFile, '--job', 'nightly'];
  await runCli(['run', ...flags, '--', 'cat', streamOf(name)]);
  expect(await collector.cost()).toBeCloseTo(resultOf(name).total_cost_usd, 9);
});
