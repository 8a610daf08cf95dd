// The promise, end to end: real processes, the built collector, Prometheus, Alertmanager and a webhook.
import { spawn } from 'node:child_process';
import { once } from 'node:events';
import { join } from 'node:path';
import { expect, onTestFinished, test } from 'vitest';
import { stringify } from 'yaml';
import { spawnCollector } from './support/cli.ts';
import { append, scratchFolder } from './support/files.ts';
import { aimedAt, startReceiver, withReceiver } from './support/receiver.ts';
import { generated, startAlertmanager, startPrometheus } from './support/stack.ts';
import { until } from './support/until.ts';

// Each span is several times what a busy machine may delay a process by.
const status = { hang_timeout: '8s', tool_timeout: '1s' };
const alerts = {
  stalled: { for: '2s', critical_after: '8s' },
  needs_input: { for: '2s' },
  group_wait: '0s',
  group_interval: '1s',
};

const PRINTS = 'while :; do echo SECRET-OUTPUT; sleep 0.5; done';
const COMPUTES = 'while :; do :; done';

// An agent that writes its events to a file, and runs its tool as a child whose output it reports.
const AGENT = `
  const [log, session, events, command] = process.argv.slice(1);
  const report = (event) =>
    require('fs').appendFileSync(log, JSON.stringify({ session, agent: session, time: Date.now(), ...event }) + '\\n');
  report({ type: 'session_started', project: 'shop', mode: 'headless', pid: process.pid });
  report({ type: 'turn_started' });
  JSON.parse(events).forEach(report);
  if (command) {
    report({ type: 'tool_started', call: 1, tool: 'Bash', detail: command });
    const tool = require('child_process').spawn('sh', ['-c', command]);
    tool.stdout.on('data', (text) => report({ type: 'tool_output', call: 1, detail: String(text) }));
  }
  // If the test dies, its end of this pipe closes, and the whole tree goes.
  process.stdin.resume().on('end', () => process.kill(0, 'SIGKILL'));
  console.log('started');
`;

/** Each session has an agent name of its own, so that Alertmanager sends each its own messages. */
async function startAgent(folder, session, events, command = '') {
  const args = ['-e', AGENT, join(folder, `${session}.jsonl`), session, JSON.stringify(events), command];
  const child = spawn(process.execPath, args, { detached: true, env: { PATH: process.env.PATH, HOME: folder } });
  const signalTree = (signal) => process.kill(-child.pid, signal);
  onTestFinished(() => void (child.signalCode ?? child.exitCode ?? signalTree('SIGKILL')));
  await once(child.stdout, 'data');
  return signalTree;
}

test('on-call hears of a frozen, a killed and a blocked agent, and of no agent that waits on purpose', async () => {
  const folder = scratchFolder();
  const config = append(join(scratchFolder(), 'config.yml'), stringify({ status }));
  const collector = await spawnCollector(['--config', config, '--no-discover', '--source', `native=${folder}`]);
  const webhook = await startReceiver();
  const routes = withReceiver(generated(alerts)['deploy/alertmanager.yml'], 'webhook');
  const alertmanager = await startAlertmanager(aimedAt(webhook.url, routes), { 'webhook-token': 'token' });
  const starting = startPrometheus({ targets: [collector.url], alertmanager, alerts });

  const turnEnds = { type: 'turn_ended', outcome: 'completed' };
  const [signalFrozen, signalKilled] = await Promise.all([
    startAgent(folder, 'frozen', [], PRINTS),
    startAgent(folder, 'killed', [], PRINTS),
    startAgent(folder, 'blocked', [{ type: 'input_requested', kind: 'permission' }]),
    startAgent(folder, 'polling', [], PRINTS),
    startAgent(folder, 'computing', [], COMPUTES),
    startAgent(folder, 'sleeping', [{ type: 'parked', kind: 'wakeup', deadline_seconds: 3600 }, turnEnds]),
    startAgent(folder, 'finished', [turnEnds]),
  ]);
  await until(async () => expect((await collector.sessions()).filter((s) => s.process === 'alive')).toHaveLength(7));
  signalFrozen('SIGSTOP');
  const prometheus = await starting;
  signalKilled('SIGKILL');

  // Alerts about the host, such as a low disk, are true of whatever machine runs this.
  const messages = () => webhook.requests.map((request) => request.body).filter((body) => body.commonLabels.session);
  const about = (session) => messages().filter((body) => body.commonLabels.session === session);
  const heard = (session) =>
    about(session).map((body) =>
      body.status === 'resolved'
        ? 'resolved'
        : body.alerts.map(({ labels }) => `${labels.alertname} ${labels.severity}`).join(),
    );

  await until(() => expect(heard('frozen')).toContain('AgentStalled critical'), 60_000);
  signalFrozen('SIGCONT');
  await until(() => expect(heard('frozen')).toContain('resolved'));

  expect(heard('frozen')).toEqual(['AgentStalled warning', 'AgentStalled critical', 'resolved']);
  expect(heard('blocked')).toEqual(['AgentNeedsInput warning']);
  expect(about('killed')[0].commonAnnotations.description).toContain('stalled (died)');
  const { description, runbook_url } = about('frozen')[0].commonAnnotations;
  expect(description).toMatch(/^The frozen session frozen in shop on \S+:\d+ has been stalled \(hung\) for \d+s\.$/);
  expect(runbook_url).toMatch(/:\d+\/runbooks\/AgentStalled$/);
  expect(JSON.stringify(webhook.requests)).not.toContain('SECRET');

  // The healthy ones were silent for as long as the frozen one, and none so much as began a timer.
  const raised = await prometheus.query('count by (session) (count_over_time(ALERTS{session!=""}[5m]))');
  expect(raised.map((series) => series.labels.session).sort()).toEqual(['blocked', 'frozen', 'killed']);
  expect(await collector.session('polling')).toMatchObject({ status: 'working', excuse: 'tool_output' });
  expect(await collector.session('computing')).toMatchObject({ status: 'working', excuse: 'cpu' });
  expect(await collector.session('sleeping')).toMatchObject({ status: 'working', park: { kind: 'wakeup' } });
  expect(await collector.session('finished')).toMatchObject({ status: 'idle' });
}, 120_000);
