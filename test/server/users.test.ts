// What one user of a host can do to another's collector, and what reaches another user's port.
import { execFileSync } from 'node:child_process';
import { once } from 'node:events';
import { connect, createServer } from 'node:net';
import { join } from 'node:path';
import { describe, expect, onTestFinished, test } from 'vitest';
import { lsofLookup, OWN_UID, peers } from '../../src/probes/process/peer.ts';
import { runCli, spawnCollector } from '../support/cli.ts';
import { startCollector } from '../support/collector.ts';
import { append, jsonLines, scratchFolder } from '../support/files.ts';
import { ALICE, BOB, canBeOthers, fetchAs, listenAs, runAs } from '../support/users.ts';

const working = (session: string, detail: string) => [
  { type: 'turn_started', session },
  { type: 'tool_started', session, call: '1', tool: 'Bash', detail },
];
const posting = (records: object[]) => ({ method: 'POST', body: jsonLines(records) });
const asking = (session_id: string, command: string) => ({
  session_id,
  hook_event_name: 'PermissionRequest',
  tool_name: 'Bash',
  tool_input: { command },
});

describe.each([
  ['this system', peers],
  ['lsof, as on macOS', lsofLookup],
])('the other end of a connection, by %s', (_, lookup) => {
  test.each([
    ['127.0.0.1', '127.0.0.1'],
    ['0.0.0.0', '127.0.0.1'],
    ['::', '127.0.0.1'],
    ['127.0.0.1', '::ffff:127.0.0.1'],
    ['::1', '::1'],
  ])('is our own when we listen on %s and connect to %s', async (address, target) => {
    const server = createServer().listen(0, address);
    onTestFinished(() => void server.close());
    await once(server, 'listening');
    const client = connect(server.address().port, target);
    const [[accepted]] = await Promise.all([once(server, 'connection'), once(client, 'connect')]);
    expect(await lookup.clientUser(accepted)).toBe(OWN_UID);
    expect(new Set(await lookup.serverUsers(client))).toEqual(new Set([OWN_UID]));
    client.destroy();
  });

  test('is found among more sockets than the kernel lists in one page', async () => {
    const server = createServer().listen(0, '127.0.0.1');
    onTestFinished(() => void server.close());
    await once(server, 'listening');
    const accepted = [];
    while (accepted.length < 60) {
      const client = connect(server.address().port, '127.0.0.1');
      onTestFinished(() => void client.destroy());
      accepted.push(...(await once(server, 'connection')));
    }
    const users = await Promise.all(accepted.map((socket) => lookup.clientUser(socket)));
    expect(users).toEqual(accepted.map(() => OWN_UID));
  });

  test.runIf(canBeOthers)("is another user's, also before their server accepts it", async () => {
    const { port, child } = await listenAs(BOB);
    child.kill('SIGSTOP');
    const client = connect(port, '127.0.0.1');
    await once(client, 'connect');
    expect(new Set(await lookup.serverUsers(client))).toEqual(new Set([BOB]));
    client.destroy();
  });
});

describe.runIf(canBeOthers)('with default settings', () => {
  test('another user may scrape and read runbooks, and nothing else', async () => {
    const { url, post, session, metrics } = await startCollector();
    await post(working('hers', 'PGPASSWORD=hunter2 psql'));
    const asked = {
      '/metrics': {},
      '/runbooks/AgentStalled': {},
      '/': {},
      '/api/v1/sessions?details=true': {},
      '/api/v1/wakes': {},
      '/api/v1/sessions/hers/dismiss': { method: 'POST' },
      '/api/v1/events': posting([{ type: 'model_call', session: 'x', cost_usd: 5000 }]),
      '/api/v1/hooks/claude-code': posting([asking('his', 'ls')]),
      '/v1/logs': { ...posting([{}]), headers: { 'content-type': 'application/json' } },
      '/-/reload': { method: 'POST' },
    };
    const answers = await Promise.all(Object.entries(asked).map(([path, init]) => fetchAs(BOB, url + path, init)));
    expect(answers.map(({ status }) => status)).toEqual([200, 200, ...Array(8).fill(403)]);
    expect(answers[3].text).toContain("another user's");
    expect(JSON.stringify(answers)).not.toContain('hunter2');
    expect((await session('hers')).status).toBe('working');
    expect((await metrics()).sum('model_cost_usd_total') ?? 0).toBe(0);
  });

  test('a sender who hangs up before the collector looks does not pass for root', async () => {
    const { url, child, sessions } = await spawnCollector();
    child.kill('SIGSTOP');
    const body = jsonLines(working('his', 'ls'));
    const request = `POST /api/v1/events HTTP/1.1\r\nHost: localhost\r\nContent-Length: ${body.length}\r\n\r\n${body}`;
    const send = `(await import('node:net')).connect(process.argv[1], '127.0.0.1').write(process.argv[2], () => process.exit())`;
    await runAs(BOB, send, new URL(url).port, request);
    child.kill('SIGCONT');
    await sessions();
    expect(await sessions()).toEqual([]);
  });

  test('trusted_networks can open it to every user of the host', async () => {
    const { url } = await startCollector({ config: { trusted_networks: ['127.0.0.0/8'] } });
    expect((await fetchAs(BOB, `${url}/api/v1/sessions`)).status).toBe(200);
  });

  const hook = (url: string, ...flags: string[]) =>
    runCli(['hook', 'claude-code', '--url', url, ...flags], { input: JSON.stringify(asking('s', 'swordfish')) });

  test.each(['127.0.0.1', '::'])("`hook` and `run` send nothing to another user's port on %s", async (address) => {
    const { url, heard } = await listenAs(BOB, address);
    expect(await hook(url)).toMatchObject({ code: 0, stdout: '', stderr: '' });
    const ran = await runCli(['run', '--url', url, '--', 'echo', '{"swordfish":1}']);
    expect(ran).toMatchObject({ code: 0, stdout: '{"swordfish":1}\n' });
    expect(ran.stderr).toContain("Another user's program listens");
    expect(await heard()).toBe('');
  });

  test("they do send to a service's account, and to a collector whose token they were given", async () => {
    const service = await listenAs(999);
    await hook(service.url);
    expect(await service.heard()).toContain('swordfish');
    const chosen = await listenAs(BOB);
    await hook(chosen.url, '--token-file', append(join(scratchFolder(), 'token'), 's3cret'));
    expect(await chosen.heard()).toContain('swordfish');
  });
});

describe.runIf(canBeOthers)('with homes', () => {
  async function sharedHost() {
    const homes = scratchFolder();
    const collector = await startCollector({ config: { homes: [`${homes}/alice`, `${homes}/bob`] } });
    const ask = (uid: number, path: string, init = {}) => fetchAs(uid, `${collector.url}/api/v1/${path}`, init);
    const seenBy = async (uid: number) => JSON.parse((await ask(uid, 'sessions?details=true')).text).sessions;
    const transcript = async (name: string, uid: number, sessionId: string, command: string) => {
      const content = [{ type: 'tool_use', id: `call-${name}`, name: 'Bash', input: { command } }];
      const message = { id: `msg-${name}`, role: 'assistant', model: 'claude-sonnet-4-5', content };
      const row = { type: 'assistant', uuid: name, sessionId, cwd: `/${name}`, timestamp: new Date(), message };
      append(join(homes, name, '.claude/projects/p', `${sessionId}.jsonl`), jsonLines([row]));
      execFileSync('chown', ['-R', `${uid}`, join(homes, name)]);
      await collector.catchUp();
    };
    return { ...collector, ask, seenBy, transcript };
  }

  test('each user sees, reports and dismisses only their own sessions, and root sees all', async () => {
    const { ask, seenBy, transcript, sessions, session, post } = await sharedHost();
    await transcript('alice', ALICE, 'filed', 'hunter2');
    expect((await ask(BOB, 'events', posting(working('posted', 'swordfish')))).status).toBe(200);
    expect((await ask(ALICE, 'hooks/claude-code', posting([asking('filed', 'hunter2')]))).status).toBe(200);
    await post(working('roots', 'rm'));

    expect(await seenBy(ALICE)).toMatchObject([{ id: 'filed', status: 'needs_input' }]);
    expect(await seenBy(BOB)).toMatchObject([{ id: 'posted', status: 'working' }]);
    expect(JSON.stringify(await seenBy(BOB))).toContain('swordfish');
    expect(await sessions()).toHaveLength(3);

    const tries = [
      ask(BOB, 'sessions/filed/dismiss', { method: 'POST' }),
      ask(BOB, 'events', posting([{ type: 'session_ended', agent: 'claude-code', session: 'filed' }])),
      ask(BOB, 'events', posting([{ type: 'turn_ended', session: 'roots' }])),
      ask(BOB, 'hooks/claude-code', posting([{ session_id: 'filed', hook_event_name: 'Stop' }])),
      ask(BOB, 'wakes', posting([{ kind: 'load', session: 'filed' }])),
      ask(BOB, '../../-/reload', { method: 'POST' }),
    ];
    expect((await Promise.all(tries)).map(({ status }) => status)).toEqual([404, 403, 403, 403, 404, 403]);
    expect((await session('filed')).status).toBe('needs_input');
    expect((await ask(BOB, 'sessions/filed')).status).toBe(404);
    expect((await ask(ALICE, 'sessions/filed')).status).toBe(200);
    expect((await ask(ALICE, 'sessions/filed/dismiss', { method: 'POST' })).status).toBe(200);
  });

  test("a file that names another user's session gives its writer nothing of it", async () => {
    const { seenBy, transcript } = await sharedHost();
    await transcript('alice', ALICE, 'same', 'hunter2');
    await transcript('bob', BOB, 'same', 'ls');
    expect(await seenBy(ALICE)).toMatchObject([{ id: 'same', project: 'alice' }]);
    expect(await seenBy(BOB)).toMatchObject([{ id: `same~${BOB}`, project: 'bob' }]);
    expect(JSON.stringify(await seenBy(BOB))).not.toContain('hunter2');
  });

  test("users' streams of one name are apart", async () => {
    const { ask, metrics } = await sharedHost();
    for (const uid of [ALICE, BOB]) {
      await ask(uid, 'events?stream=log&offset=0', posting([{ type: 'model_call', session: `of-${uid}` }]));
    }
    expect((await metrics()).sum('model_calls_total')).toBe(2);
  });
});
