import { expect, onTestFinished, test } from 'vitest';
import { aimedAt, startReceiver, withReceiver } from '../support/receiver.ts';
import { amtool, generated, startAlertmanager } from '../support/stack.ts';
import { until } from '../support/until.ts';

const RECEIVERS = ['slack', 'pagerduty', 'webhook'] as const;
const shipped = generated()['deploy/alertmanager.yml'];

async function raise(alertmanager, alerts) {
  const headers = { 'Content-Type': 'application/json' };
  const response = await fetch(`${alertmanager.url}/api/v2/alerts`, {
    method: 'POST',
    headers,
    body: JSON.stringify(alerts),
  });
  expect(response.status).toBe(200);
}

test.each([['no', shipped], ...RECEIVERS.map((name) => [name, withReceiver(shipped, name)])])(
  'amtool accepts the config with %s receiver',
  async (_, config) => {
    const { code, output } = await amtool(['check-config', 'config.yml'], { files: { 'config.yml': config } });
    expect(code, output).toBe(0);
  },
);

test.each([
  ['critical', 'on-call'],
  ['warning', 'on-call'],
  ['info', 'nobody'],
  ['none', 'nobody'],
])('severity %s goes to %s', async (severity, receiver) => {
  const args = ['config', 'routes', 'test', '--config.file=config.yml', `severity=${severity}`];
  expect((await amtool(args, { files: { 'config.yml': shipped } })).output.split('\n')).toContain(receiver);
});

test('an alert mutes only those that it explains', async () => {
  const alertmanager = await startAlertmanager(shipped);
  onTestFinished(alertmanager.stop);
  const stall = (severity, instance, agent, session) => ({
    alertname: 'AgentStalled',
    severity,
    instance,
    agent,
    session,
  });
  const heard = [
    stall('critical', 'up', 'codex', 'a'),
    stall('warning', 'up', 'codex', 'b'),
    stall('warning', 'elsewhere', 'codex', 'a'),
    { alertname: 'AgentExporterDown', severity: 'critical', instance: 'down' },
    { alertname: 'AgentExporterSilent', severity: 'critical', instance: 'silent' },
    { alertname: 'AgentFleetWedged', severity: 'critical', agent: 'stella' },
    { alertname: 'AgentNeedsInput', severity: 'warning', instance: 'up', agent: 'stella', session: 'c' },
    { alertname: 'AgentHostDiskLow', severity: 'warning', instance: 'up' },
  ];
  const muted = [
    stall('warning', 'up', 'codex', 'a'),
    stall('critical', 'down', 'codex', 'd'),
    stall('critical', 'silent', 'codex', 'd'),
    stall('critical', 'up', 'stella', 'e'),
    { alertname: 'AgentHostDiskLow', severity: 'warning', instance: 'down' },
  ];

  await raise(
    alertmanager,
    [...heard, ...muted].map((labels) => ({ labels })),
  );

  await until(async () => {
    const alerts = await alertmanager.alerts();
    const inState = (state) => new Set(alerts.filter((alert) => alert.status.state === state).map((a) => a.labels));
    expect(inState('active')).toEqual(new Set(heard));
    expect(inState('suppressed')).toEqual(new Set(muted));
  });
});

test('each receiver gets the description and the links, with its secret read from a file', async () => {
  const { url, requests } = await startReceiver();
  const config = RECEIVERS.reduce(withReceiver, generated({ group_wait: 0 })['deploy/alertmanager.yml']);
  const secrets = { 'slack-url': `${url}/slack`, 'pagerduty-key': 'the-key', 'webhook-token': 'the-token' };
  const alertmanager = await startAlertmanager(aimedAt(url, config), secrets);
  onTestFinished(alertmanager.stop);
  const annotations = {
    description: 'A session in <!channel> is stalled.',
    runbook_url: 'http://devbox/runbooks/A',
    session_url: 'http://devbox/sessions/a',
    dashboard_url: 'http://grafana/d/a',
  };

  await raise(alertmanager, [{ labels: { alertname: 'A', severity: 'warning', project: '<!channel>' }, annotations }]);

  await until(() => expect(requests).toHaveLength(3));
  const sent = Object.fromEntries(requests.map((request) => [request.path, request]));
  expect(sent['/slack'].body.attachments[0].text.trim()).toBe(
    'warning: A session in &lt;!channel&gt; is stalled. <http://devbox/runbooks/A|Runbook> <http://devbox/sessions/a|Session> <http://grafana/d/a|Dashboard>',
  );
  expect(JSON.stringify(sent['/slack'].body)).not.toContain('<!channel>');
  expect(sent['/pagerduty'].body).toMatchObject({
    routing_key: 'the-key',
    payload: { severity: 'warning', summary: expect.stringContaining(annotations.description) },
    links: [annotations.runbook_url, annotations.session_url, annotations.dashboard_url].map((href) => ({ href })),
  });
  expect(sent['/alerts']).toMatchObject({
    headers: { authorization: 'Bearer the-token' },
    body: { alerts: [{ annotations }] },
  });
});

test('an alert about no session sends PagerDuty no empty link', async () => {
  const { url, requests } = await startReceiver();
  const config = withReceiver(generated({ group_wait: 0 })['deploy/alertmanager.yml'], 'pagerduty');
  const alertmanager = await startAlertmanager(aimedAt(url, config), { 'pagerduty-key': 'the-key' });
  onTestFinished(alertmanager.stop);
  const annotations = { description: 'A disk is low.', runbook_url: 'http://devbox/runbooks/A' };

  await raise(alertmanager, [{ labels: { alertname: 'A', severity: 'warning' }, annotations }]);

  await until(() => expect(requests).toHaveLength(1));
  expect(requests[0].body.links).toEqual([{ href: annotations.runbook_url, text: 'Runbook' }]);
});
