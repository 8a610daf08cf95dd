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

test.each([
  ['/home/dev/shop', 'shop'],
  ['/home/dev/shop/.claude/worktrees/brave-otter/src', 'shop'],
  ['/home/dev/.codex/worktrees/1a2b/shop', 'shop'],
  ['C:\\Users\\dev\\shop\\', 'shop'],
])('%s, which is not on this host, is the project %s', (cwd, project) => {
  expect(projectOf(cwd)).toBe(project);
});
