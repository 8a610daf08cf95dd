import { expect, test } from 'vitest';
import { runCli } from '../support/cli.ts';
import { startCollector } from '../support/collector.ts';

const turn = (session, agent = 'a') => ({ type: 'turn_started', session, agent });

test('every short id is unique and names its session, with or without an ellipsis', async () => {
  const { url, post, sessions } = await startCollector();
  const long = 'x'.repeat(200);
  const ids = [
    ...['01a2acae-7d09-7fb2-b2e0-eea0f62ac345', '01a2acae-7d09-7fb3-b2e0-eea0f62ac345', '01a2acae'],
    ...['ses_0a1b2c3d4ffeAAAAAAAAAAAAAA', 'ses_0a1b2c3d4ffdBBBBBBBBBBBBBB', `${long}1`, `${long}2`],
    ...['nightly', 'nightly-2', `a\nb${'c'.repeat(30)}`, `1234567${'😀'.repeat(9)}`, 'ci/job 1'],
  ];
  await post([...ids.map((id) => turn(id)), turn('nightly', 'b'), turn(ids[0], 'b')]);
  const listed = await sessions();
  expect(new Set(listed.map(({ short_id }) => short_id)).size).toBe(ids.length + 2);
  for (const { id, agent, short_id } of listed) {
    for (const wanted of [short_id, `${short_id}…`]) {
      const answer = await fetch(`${url}/api/v1/sessions/${encodeURIComponent(wanted)}/dismiss`, { method: 'POST' });
      expect(await answer.json()).toMatchObject({ id, agent });
    }
  }
});

test('one that starts with its time keeps its short id when the next session starts, and commands accept it', async () => {
  const { url, post, session } = await startCollector();
  const id = '01a2acae-7d09-7fb2-b2e0-eea0f62ac345';
  await post([turn(id)]);
  expect((await session(id)).short_id).toBe('01a2acae-7d09');
  await post([turn('01a2acae-7d0a-7ed0-b372-1e065d47d031')]);
  expect((await session(id)).short_id).toBe('01a2acae-7d09');
  const run = (...args) => runCli([...args, '01a2acae-7d09…', '--url', url]);
  // An unknown session is refused before Prometheus is missed.
  const wait = (name) => runCli(['wait', 'load', '--session', name, '--url', url]);
  expect((await wait('02…')).stderr).toContain('No listed session');
  expect((await wait('01a2acae-7d09…')).stderr).toContain('Prometheus decides wakes');
  expect((await run('goto')).stdout).toContain('01a2acae-7d09 (a)');
  expect((await run('dismiss')).stdout).toContain(id);
});
