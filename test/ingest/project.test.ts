import { execFileSync } from 'node:child_process';
import { mkdirSync } from 'node:fs';
import { join } from 'node:path';
import { expect, test } from 'vitest';
import { projectOf } from '../../src/base/repository.ts';
import { scratchFolder } from '../support/files.ts';

test('a subfolder and a worktree take the name of their repository', () => {
  const top = scratchFolder();
  const repo = join(top, 'shop');
  mkdirSync(join(repo, 'src/cart'), { recursive: true });
  const git = (...args: string[]) =>
    execFileSync('git', ['-c', 'user.name=t', '-c', 'user.email=t@example.com', ...args], {
      cwd: repo,
      stdio: 'ignore',
    });
  git('init');
  git('commit', '--allow-empty', '-m', 'start');
  git('worktree', 'add', join(top, 'fix-42'));
  expect([join(repo, 'src/cart'), join(top, 'fix-42')].map(projectOf)).toEqual(['shop', 'shop']);
});

test('a deleted worktree is not claimed by a repository that happens to lie above it', () => {
  const top = scratchFolder();
  for (const repo of ['.codex', 'all', 'all/shop']) mkdirSync(join(top, repo, '.git'), { recursive: true });
  const gone = ['.codex/worktrees/1a2b/shop', 'all/shop.worktrees/fix', 'all/shop/src/worktrees/api'];
  expect(gone.map((path) => projectOf(join(top, path)))).toEqual(['shop', 'shop', 'shop']);
});

test.each([
  ['/home/dev/shop', 'shop'],
  ['/home/dev/shop/.claude/worktrees/brave-otter/src', 'shop'],
  ['/home/dev/.codex/worktrees/1a2b/shop', 'shop'],
  ['/home/dev/.codex/worktrees/1a2b/shop/src', 'shop'],
  ['/home/dev/.codex-work/worktrees/beef/shop', 'shop'],
  ['/home/dev/shop.worktrees/feat/cart/src', 'shop'],
  ['/home/dev/shop.worktrees/fix/.claude/worktrees/otter', 'shop'],
  ['/home/dev/my-shop-worktrees/fix', 'my-shop'],
  ['/home/dev/shop__worktrees/fix', 'shop'],
  ['/home/dev/shop.git/worktrees/fix', 'shop'],
  ['/home/dev/shop/.worktrees/feat/cart', 'shop'],
  ['/home/dev/shop/worktrees/fix', 'shop'],
  ['/home/dev/shop/.conductor/lisbon', 'shop'],
  ['/home/dev/conductor/workspaces/shop/lisbon', 'shop'],
  ['/home/dev/code/worktrees/shop/fix', 'shop'],
  ['/home/dev/git-worktrees/shop/fix', 'shop'],
  ['/root/.cursor/worktrees/shop/abc', 'shop'],
  ['/Users/dev/.claude-worktrees/shop/otter', 'shop'],
  ['/home/dev/git-worktrees', 'git-worktrees'],
  ['/home/dev/Shop', 'Shop'],
  ['C:\\Users\\dev\\shop\\', 'shop'],
  ['c:/Users/dev/SHOP', 'shop'],
  ['\\\\?\\D:\\Shop', 'shop'],
  ['\\\\Server\\Share\\Shop', 'shop'],
  ['/mnt/d/code/Shop', 'shop'],
  ['D:\\Code\\Shop.Worktrees\\Fix', 'shop'],
  ['C:\\Users\\dev\\.cursor\\worktrees\\Shop\\abc', 'shop'],
  ['\\\\wsl.localhost\\Ubuntu\\home\\dev\\Shop', 'Shop'],
])('%s, which is not on this host, is the project %s', (cwd, project) => {
  expect(projectOf(cwd)).toBe(project);
});
