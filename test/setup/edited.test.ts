// Settings that a person has written, or has changed since setup ran.
import { execFileSync } from 'node:child_process';
import { readFileSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import fc from 'fast-check';
import jsonc from 'jsonc-parser';
import { expect, test } from 'vitest';
import { alongside, commandOf, quote, withoutOurs } from '../../src/cli/setup/hook-command.ts';
import { applyEdit } from '../../src/cli/setup/json-edit.ts';
import { MAIN, runCli } from '../support/cli.ts';
import { append, scratchFolder } from '../support/files.ts';

const MOVED = commandOf({ program: "'/old place/node' /old/main.js", agent: 'claude-code' });
const CURRENT = commandOf({ program: `${quote(process.execPath)} ${quote(MAIN)}`, agent: 'claude-code' });
const hooked = (command: string) => [{ hooks: [{ type: 'command', command }] }];

function homeWith(content: string | object, agent = 'claude-code', folder = '.claude') {
  const home = scratchFolder();
  const text = typeof content === 'string' ? content : JSON.stringify(content, null, 2);
  const file = append(join(home, folder, 'settings.json'), text);
  const read = () => readFileSync(file, 'utf8');
  const setup = (...flags: string[]) => runCli(['setup', agent, ...flags], { home });
  return { home, file, text, setup, read, values: () => jsonc.parse(read()) };
}

const printed = (command: string) => execFileSync('sh', ['-c', command], { input: '', encoding: 'utf8' });

test('an added status line prints the hints that it displaces, and stays away once it is deleted', async () => {
  const { file, setup, values } = homeWith({});
  await setup();
  expect(printed(values().statusLine.command)).toContain('? for shortcuts');
  expect((await setup()).stdout).toContain('already set up');
  writeFileSync(file, JSON.stringify({ hooks: values().hooks }));
  await setup();
  expect(Object.keys(values())).toEqual(['hooks']);
});

test('a blank status line of ours is pointed out and given the hints, and an undo removes it', async () => {
  const { home, file, setup, values } = homeWith({});
  await setup();
  writeFileSync(file, JSON.stringify({ ...values(), statusLine: { type: 'command', command: CURRENT } }));
  const doctor = await runCli(['doctor', '--url', '127.0.0.1:9'], { home });
  expect(doctor.stdout.replace(/\s+/g, ' ')).toContain('hints that the blank statusLine hides');
  await setup();
  expect(printed(values().statusLine.command)).toContain('? for shortcuts');
  await setup('--undo');
  expect(values()).toEqual({});
});

test('what was put in front of the added status line is all that an undo leaves', async () => {
  const { file, setup, values } = homeWith({});
  await setup();
  const statusLine = { command: `~/mine.sh; ${values().statusLine.command}` };
  writeFileSync(file, JSON.stringify({ ...values(), statusLine }));
  await setup();
  expect(values().statusLine).toEqual(statusLine);
  await setup('--undo');
  expect(values()).toEqual({ statusLine: { command: '~/mine.sh' } });
});

test.each([
  ['in front', (ours: string) => `~/mine.sh; ${ours}`, '~/mine.sh'],
  ['as a condition', (ours: string) => `test -e on && ${ours}`, 'test -e on || true'],
  ['on the next line', (ours: string) => `${ours}\n~/mine.sh`, '~/mine.sh'],
  ['before the comment', (ours: string) => ours.replace(' #', '; ~/mine.sh #'), '~/mine.sh'],
  ['around', (ours: string) => `if a; then\n${ours}\nfi`, 'if a; then\ntrue\nfi'],
  ['after a copied status line', (ours: string) => `${alongside(ours, 'mine')} | head -1`, 'mine | head -1'],
  ['around a copied list', (ours: string) => `cd; ${alongside(ours, 'a; b')} | head -1`, 'cd; {\na; b\n} | head -1'],
])('what was added %s survives an update and an undo', async (_, edit, theirs) => {
  const settings = (command: string) => ({ hooks: { Stop: hooked(command) }, statusLine: { command } });
  const { setup, values } = homeWith(settings(edit(MOVED)));
  await setup();
  expect(values()).toMatchObject(settings(edit(CURRENT)));
  await setup('--undo');
  expect(values()).toEqual(settings(theirs));
});

test.each([
  ['a wrapper', `nice ${MOVED}`, []],
  ['a pipe', `tee -a log | ${MOVED}`, []],
  ['a longer comment', `${MOVED}; ~/mine.sh`, []],
  ['another redirection', MOVED.replace('/dev/null', '/tmp/log'), [[]]],
])('with %s, undo names the place and changes nothing', async (_, command, others) => {
  const { setup, file, text, read } = homeWith({ hooks: { Stop: hooked(command) } });
  for (const flags of [['--undo'], ...others]) {
    const stderr = expect.stringContaining(`${file}:8:24: hooks.Stop.0.hooks.0.command: this command was edited`);
    expect(await setup(...flags)).toMatchObject({ code: 1, stderr });
    expect(read()).toBe(text);
  }
});

test('a command that only mentions this package is left alone', () => {
  const command = 'agent-state-metrics hook codex';
  expect(withoutOurs(command)).toBe(command);
});

test('a second setup keeps the collector, its token, and a hook that was copied to another event', async () => {
  const copied = MOVED.replace(' >', ' --url http://127.0.0.1:8 --token-file ~/token >');
  const { setup, values } = homeWith({ hooks: { Other: hooked(copied) } });
  const commands = () => ['Other', 'Stop'].map((event) => values().hooks[event][0].hooks[0].command);
  await setup();
  expect(commands()).toEqual(Array(2).fill(CURRENT.replace(' >', ' --url http://127.0.0.1:8 --token-file ~/token >')));
  await setup('--url', '127.0.0.1:9464');
  expect(commands()).toEqual([CURRENT, CURRENT]);
});

// https://github.com/google-gemini/gemini-cli/issues/422
test.each([
  '{\n  // my theme\n  "ui": { "theme": "GitHub" }\n}\n',
  '/* top */\r\n{\r\n\t"ui": {"a":"//"} // beside\r\n\t// last, with a comma\r\n}',
  '{\n  // nothing yet\n}\n',
  '{"a":1,"hooks":{"AfterAgent":[{"hooks":[]} /* none */]}}',
  `{
    "hooks": {
        // mine
        "AfterAgent": [
            { "hooks": [{ "type": "command", "command": "say done" }] } // loud
        ],
        "Other": []  /* later */
    },
    "n": 1.0
}`,
])('comments and layout stay, and undo gives back the same text: %j', async (text) => {
  const { setup, read, values } = homeWith(text, 'gemini', '.gemini');
  expect(await setup()).toMatchObject({ code: 0 });
  expect(() => JSON.parse(jsonc.stripComments(read()))).not.toThrow();
  expect(values().hooks.AfterAgent.at(-1).hooks[0].command).toContain('hook gemini');
  expect((await setup()).stdout).toContain('already set up');
  await setup('--undo');
  expect(read()).toBe(text);
});

test("setup says so when Gemini CLI's hooks are turned off", async () => {
  const { setup } = homeWith({ hooksConfig: { enabled: false } }, 'gemini', '.gemini');
  expect((await setup()).stdout).toContain('remove hooksConfig.enabled');
});

test('a comment among our hooks outlives them', async () => {
  const { setup, file, read } = homeWith('{}', 'gemini', '.gemini');
  await setup();
  writeFileSync(file, read().replace('"timeout": 3000', '"timeout": 9000 // slow disk'));
  await setup('--undo');
  expect(read()).toBe('{\n  // slow disk\n}');
});

test('wherever the comments are, an edit keeps them all and changes only its value', () => {
  const tokens = '{ "a" : [ 1 , { "b" : 2 } , 3 ] , "c" : { } , "d" : [ 4 ] }'.split(' ');
  const gap = fc.constantFrom('', ' ', '\n', '\r\n', '/*,é😀]*/', '//},\n', ' //\r\n ');
  const gaps = fc.array(gap, { minLength: tokens.length, maxLength: tokens.length });
  const path = fc.constantFrom(['a'], ['a', 0], ['a', 1], ['a', 2], ['c'], ['d'], ['d', 0], ['a', 1, 'b']);
  const added = fc.constantFrom(['e'], ['a', 3], ['c', 'f']).map((place) => ({ path: place, value: { g: [5] } }));
  const edit = fc.oneof(
    path.map((place) => ({ path: place, value: undefined })),
    added,
  );
  const commentsOf = (text: string) => text.match(/\/\*.*?\*\/|\/\/\S*/g);
  fc.assert(
    fc.property(gaps, edit, (spaces, { path, value }) => {
      const text = tokens.map((token, index) => token + spaces[index]).join('');
      const plain = tokens.join('');
      const result = applyEdit(text, { path, value });
      const errors = [];
      const expected = applyPlainly(JSON.parse(plain), path, value);
      expect([jsonc.parse(result, errors), errors, commentsOf(result)]).toEqual([expected, [], commentsOf(text)]);
    }),
    { numRuns: 2000 },
  );
});

function applyPlainly(root, path, value) {
  const parent = path.slice(0, -1).reduce((node, step) => node[step], root);
  if (value !== undefined) parent[path.at(-1)] = value;
  else if (Array.isArray(parent)) parent.splice(path.at(-1), 1);
  else delete parent[path.at(-1)];
  return root;
}
