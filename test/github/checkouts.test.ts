import { execFileSync } from 'node:child_process';
import { utimesSync } from 'node:fs';
import { join } from 'node:path';
import { expect, test } from 'vitest';
import { Checkouts } from '../../src/probes/github/checkouts.ts';
import { append, scratchFolder } from '../support/files.ts';
import { MINUTE, repo, watching } from './support.ts';

async function remotesOf(url, files) {
  const home = scratchFolder();
  append(join(home, 'app/.git/config'), `[remote "origin"]\n\turl = ${url}\n`);
  for (const [name, text] of Object.entries(files)) append(join(home, name), text);
  return (await new Checkouts('github.com', { home, env: {} }).around(join(home, 'app'))).remotes;
}

const shorthand = '[url "https://github.com/"]\n\tinsteadOf = gh: # short\n';

test.each([
  ['an SSH alias', 'git@work:Acme/app.git', { '.ssh/config': 'Host home work\r\n  HostName github.com\r\n' }],
  ['an SSH pattern', 'ssh://gh-a/acme/app', { '.ssh/config': 'Host x\nHostName x\nhost gh-*\nhostname="github.com"' }],
  [
    'an included alias',
    'work:acme/app',
    { '.ssh/config': 'Include d/*', '.ssh/d/a': 'Host work\nHostName github.com' },
  ],
  ['SSH on port 443', 'ssh://git@ssh.github.com:443/acme/app.git', {}],
  ["the user's insteadOf", 'gh:acme/app', { '.gitconfig': shorthand }],
  ["the checkout's insteadOf", 'gh:acme/app', { 'app/.git/config': shorthand }],
  ['an included insteadOf', 'gh:acme/app', { '.config/git/config': '[include]\npath = ~/more', more: shorthand }],
  [
    'a mirror',
    'https://github.com/acme/app',
    { '.gitconfig': '[url "https://mirror/"]\ninsteadOf = https://github.com/' },
  ],
  ['a pushurl', 'https://mirror/acme/app', { 'app/.git/config': '\tpushurl = git@github.com:acme/app\n' }],
])('a remote is recognised through %s', async (_, url, files) => {
  expect(await remotesOf(url, files)).toEqual([repo]);
});

test.each([
  [
    'an alias of another host',
    'work:acme/app',
    { '.ssh/config': 'Host work\nHostName other\nHost *\nHostName github.com' },
  ],
  ['an alias that is excepted', 'work:acme/app', { '.ssh/config': 'Host * !work\nHostName github.com' }],
  ['an SSH alias over HTTPS', 'https://work/acme/app', { '.ssh/config': 'Host work\nHostName github.com' }],
  ['a longer insteadOf', 'gh:acme/app', { '.gitconfig': `${shorthand}[url "other:acme"]\ninsteadOf = gh:acme` }],
  [
    'includes in a circle',
    'a:acme/app',
    { '.ssh/config': 'Include config', '.gitconfig': '[include]\npath=.gitconfig' },
  ],
])('%s does not lead to GitHub', async (_, url, files) => {
  expect(await remotesOf(url, files)).toEqual([]);
});

test('a config that is a named pipe is passed over', async () => {
  const pipe = join(scratchFolder(), 'pipe');
  execFileSync('mkfifo', [pipe]);
  expect(await remotesOf('git@github.com:acme/app', { '.gitconfig': `[include]\npath = ${pipe}` })).toEqual([repo]);
});

test.each([
  ['while the session worked', 'main', 5, 1],
  ['before a session that names no branch', undefined, -5, 1],
  ['before a session that names another', 'main', -5, 0],
  ['after its last event', 'main', 11, 0],
])('a worktree that was switched %s', async (_, branch, minute, bound) => {
  const { gh, post, poll, session, clock } = await watching();
  gh.setPull({ repo, number: 7, branch: 'fix' });
  const [main, cwd] = [scratchFolder(), scratchFolder()];
  append(join(main, '.git/config'), `[remote "origin"]\n\turl = ${gh.url}/${repo}\n`);
  append(join(cwd, '.git'), `gitdir: ${main}/.git/worktrees/fix\n`);
  const switchedAt = new Date(clock() + minute * MINUTE);
  utimesSync(append(join(main, '.git/worktrees/fix/HEAD'), 'ref: refs/heads/fix\n'), switchedAt, switchedAt);
  await post([{ type: 'session_started', session: 's', cwd: join(cwd, 'src'), branch }]);
  clock.advance(10 * MINUTE);
  await post([{ type: 'turn_ended', session: 's' }]);
  await poll();
  expect((await session('s')).pull_requests).toHaveLength(bound);
});
