// The command is told that it runs on Windows. The shims are npm's own, and cmd.exe is a script that prints its arguments.
import { chmodSync, symlinkSync } from 'node:fs';
import { join } from 'node:path';
import cmdShim from 'cmd-shim';
import { expect, test } from 'vitest';
import { runCli } from '../support/cli.ts';
import { startCollector } from '../support/collector.ts';
import { append, scratchFolder } from '../support/files.ts';

const PRINT_ARGUMENTS = 'console.log(JSON.stringify([...process.execArgv, ...process.argv.slice(2)]))';
const PROMPTS = ['Fix "it" & echo %PATH% | more ^ !x!', 'two\nlines', '', 'C:\\folder\\', 'long '.repeat(2000)];

async function windows() {
  const { url } = await startCollector();
  const folder = join(scratchFolder(), 'npm (global)');
  const program = (name: string, text: string) => {
    const path = append(join(folder, name), text);
    chmodSync(path, 0o755);
    return path;
  };
  const preload = append(join(folder, 'windows.cjs'), "Object.defineProperty(process, 'platform', { value: 'win32' })");
  const comspec = program('cmd.exe', `#!${process.execPath}\n${PRINT_ARGUMENTS}`);
  symlinkSync(process.execPath, join(folder, 'node.exe'));
  const env = { NODE_OPTIONS: `--require "${preload}"`, PATH: folder, PATHEXT: '.exe;.cmd', comspec };
  return { folder, program, run: (...command: string[]) => runCli(['run', '--url', url, '--', ...command], { env }) };
}

test.each([
  ['node', []],
  ['-S node --no-warnings=DEP0040', ['--no-warnings=DEP0040']],
])("npm's shim for a script of `env %s` gets any arguments as they are", async (interpreter, flags) => {
  const { folder, program, run } = await windows();
  const script = program('node_modules/agent/cli.js', `#!/usr/bin/env ${interpreter}\n${PRINT_ARGUMENTS}`);
  await cmdShim(script, join(folder, 'agent'));
  for (const name of ['agent', 'agent.cmd', join(folder, 'agent.cmd')]) {
    expect(JSON.parse((await run(name, ...PROMPTS)).stdout)).toEqual([...flags, ...PROMPTS]);
  }
});

test("npm's shim for a program starts that program, and its exit code comes back", async () => {
  const { folder, program, run } = await windows();
  const script = program('node_modules/agent/cli.js', `${PRINT_ARGUMENTS}; process.exitCode = 5`);
  const target = join(folder, 'node_modules/agent/agent.exe');
  symlinkSync(process.execPath, target);
  await cmdShim(target, join(folder, 'agent'));
  const { code, stdout } = await run('agent', script, ...PROMPTS);
  expect([code, JSON.parse(stdout)]).toEqual([5, PROMPTS]);
});

test('any other batch file gets quoted arguments, and a line break is refused', async () => {
  const { program, run } = await windows();
  const path = program('mine.cmd', '@agent.exe %*\r\n');
  const line = JSON.parse((await run('mine', 'a" & del *', '%PATH%')).stdout).at(-1);
  expect(line).toBe(`""${path}" "a"" & del *" "%%cd:~,%PATH%%cd:~,%""`);
  expect(await run('mine', 'a\ndel *')).toMatchObject({
    code: 126,
    stdout: '',
    stderr: expect.stringContaining('line breaks'),
  });
});
