import { execFileSync } from 'node:child_process';
import { chmodSync, mkdirSync } from 'node:fs';
import { join, resolve } from 'node:path';
import { expect, test } from 'vitest';
import { resumeLine } from '../../src/collector/whereabouts/resume.ts';
import { append, scratchFolder } from '../support/files.ts';

const PRINTABLE = [
  "it's",
  '"a b"',
  '$(echo x)',
  '`echo x`',
  "\\'; echo x; #",
  'a\\\\b\\',
  '!!',
  '~',
  '*',
  '=ls',
  '{a,b}',
  '%s',
  '支払い',
];
const FOLDERS = [
  ...PRINTABLE,
  '-',
  '-P',
  'two\nlines',
  'last\n',
  "\x1b[201~\r'%n\\ $(echo x)!!\x03",
  '\u202eevil\u009b',
];
/** More can be named, as in `SHELLS="zsh fish"`. */
const SHELLS = ['sh', 'bash', ...(process.env.SHELLS?.split(' ') ?? [])];

test.each(SHELLS)('%s gets the folder and the id exactly, whatever they hold', (shell) => {
  const home = scratchFolder();
  chmodSync(append(join(home, 'bin/codex'), `#!/bin/sh\npwd -P\nprintf '<%s>' "$@"\n`), 0o755);
  const env = { HOME: home, PATH: `${home}/bin:${process.env.PATH}`, LANG: 'C.UTF-8' };
  for (const [index, name] of FOLDERS.entries()) {
    mkdirSync(join(home, name));
    const id = PRINTABLE[index % PRINTABLE.length];
    for (const cwd of [name, join(home, name)]) {
      const line = resumeLine({ agent: 'codex', id, cwd });
      expect(line).not.toMatch(/[\p{Cc}\p{Cf}]/u);
      expect(execFileSync(shell, ['-c', line], { cwd: home, env, encoding: 'utf8' })).toBe(
        `${resolve(home, name)}\n<resume><${id}>`,
      );
    }
  }
});

test('there is no command for an id that would pass for a flag or drive a terminal, or for an unknown agent', () => {
  for (const id of ['--yolo', 'a\nb', 'a\0']) expect(resumeLine({ agent: 'gemini', id })).toBeUndefined();
  expect(resumeLine({ agent: 'bot', id: 'a', cwd: '/work' })).toBeUndefined();
});
