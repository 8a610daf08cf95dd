import { mkdtempSync, writeFileSync } from 'node:fs';
import { homedir } from 'node:os';
import { dirname, join, resolve } from 'node:path';
import fc from 'fast-check';
import { describe, expect, it } from 'vitest';
import { stringify } from 'yaml';
import { z } from 'zod';
import { parseDuration } from '../src/base/duration.ts';
import { UserError } from '../src/base/errors.ts';
import { defaultConfig, loadConfig } from '../src/config/load.ts';
import { configSchema } from '../src/config/schema.ts';

function fileWith(content) {
  const file = join(mkdtempSync(join(homedir(), 'config-')), 'config.yml');
  writeFileSync(file, content);
  return file;
}

const load = (content, flags = {}) => loadConfig(fileWith(content), flags);

function refusal(action) {
  try {
    action();
  } catch (error) {
    expect(error).toBeInstanceOf(UserError);
    return error.message;
  }
  return expect.unreachable('it was accepted');
}

describe('durations', () => {
  it.each([
    ['90s', 90_000],
    ['10m', 600_000],
    ['1h30m', 5_400_000],
    ['1h 30m', 5_400_000],
    ['500ms', 500],
    ['2d', 172_800_000],
    ['1.5h', 5_400_000],
    ['45', 45_000],
    [0.25, 250],
    [0, 0],
  ])('reads %j', (text, ms) => expect(parseDuration(text)).toBe(ms));

  it.each(['', 'm', '10x', '-5s', '1h30', '10min', 'in 5m', '1M', `${'9'.repeat(30)}d`, -1, Number.NaN, 1 / 0])(
    'refuses %j',
    (text) => expect(parseDuration(text)).toBeUndefined(),
  );
});

describe('a good config', () => {
  it('has the documented defaults', () => {
    expect(loadConfig(undefined, {})).toMatchObject({
      listen: { host: '127.0.0.1', port: 9464 },
      discover: true,
      sources: [],
      details: true,
      log_level: 'info',
      trusted_networks: [],
      allowed_hosts: [],
      disks: [],
      status: {
        boot_grace: 120_000,
        hang_timeout: 600_000,
        tool_timeout: 900_000,
        mcp_tool_timeout: 900_000,
        park_grace: 60_000,
        max_silence: 3_600_000,
      },
      limits: { label_values: 200, sessions: 2000 },
      models: {},
      refresh_prices: false,
    });
  });

  it.each(['', '# nothing yet\n', '---\n', '\ufeff', 'status:\nsources:\nlimits:\n  sessions:\n'])(
    'takes the defaults for %j',
    (text) => expect(load(text)).toEqual(defaultConfig()),
  );

  const text = 'state_dir: /données\r\nstatus:\r\n  hang_timeout: 5m\r\n';
  it.each([
    ['UTF-8 with a mark', Buffer.from(`\ufeff${text}`)],
    ['UTF-16LE', Buffer.from(`\ufeff${text}`, 'utf16le')],
    ['UTF-16BE', Buffer.from(`\ufeff${text}`, 'utf16le').swap16()],
  ])('reads CRLF lines in %s', (_, bytes) => {
    expect(load(bytes)).toMatchObject({ state_dir: resolve('/données'), status: { hang_timeout: 300_000 } });
  });

  it.each([text, `# only a comment at first\r\n${text}`])('refuses UTF-16 with no byte order mark: %j', (unmarked) => {
    expect(() => load(Buffer.from(unmarked, 'utf16le'))).toThrow('Use UTF-8, or UTF-16 with a byte order mark.');
  });

  it.each([
    [':9464', '0.0.0.0', 9464],
    ['[::1]:9464', '::1', 9464],
    ['localhost:0', 'localhost', 0],
    [8080, '127.0.0.1', 8080],
  ])('listens on %j', (listen, host, port) => expect(loadConfig(undefined, { listen }).listen).toEqual({ host, port }));

  it("resolves a file's paths against its folder, and a flag's against the working folder", () => {
    const file = fileWith(
      'state_dir: state\ndisks: ["~", ~x]\nsources:\n  - codex=~/a=b/*.jsonl\n  - {format: native, path: ../e}\n  - stella=-',
    );
    expect(loadConfig(file, { token_file: 'token' })).toMatchObject({
      state_dir: join(dirname(file), 'state'),
      token_file: resolve('token'),
      disks: [homedir(), join(dirname(file), '~x')],
      sources: [
        { format: 'codex', path: join(homedir(), 'a=b/*.jsonl') },
        { format: 'native', path: join(homedir(), 'e') },
        { format: 'stella', path: '-' },
      ],
    });
  });

  it('lets flags win, and keeps what they do not mention', () => {
    const config = load('listen: :1\ndetails: false\nsources: [codex=/a]\nstatus: {boot_grace: 5, park_grace: 6}', {
      listen: '127.0.0.1:2',
      details: undefined,
      sources: ['native=/b'],
      status: { park_grace: '7s', boot_grace: undefined },
    });
    expect(config).toMatchObject({
      listen: { host: '127.0.0.1', port: 2 },
      details: false,
      sources: [{ format: 'native', path: resolve('/b') }],
      status: { boot_grace: 5000, park_grace: 7000, hang_timeout: 600_000 },
    });
  });

  it('reads networks, hosts and models', () => {
    const values = {
      trusted_networks: ['172.16.0.0/12', 'fd00::/8'],
      allowed_hosts: ['agents.example.com'],
      prometheus_url: 'http://prometheus:9090',
      models: { 'z-ai/glm-5.2': { window: 200_000, input: 0, output: 2.5 } },
    };
    expect(load(stringify(values))).toMatchObject(values);
  });

  it('describes every key, for the generated docs', () => {
    const keysOf = (schema) =>
      Object.entries(schema.properties ?? schema.additionalProperties?.properties ?? {}).flatMap(([key, child]) => [
        { key, description: child.description },
        ...keysOf(child),
      ]);
    const keys = keysOf(z.toJSONSchema(configSchema('/'), { io: 'input' }));
    expect(keys.map(({ key }) => key)).toEqual(expect.arrayContaining(['listen', 'hang_timeout', 'cache_read']));
    expect(keys.filter(({ description }) => !description)).toEqual([]);
  });
});

describe('a bad config', () => {
  it.each([
    ['details: true\nstateDir: x', ':2: stateDir: unknown key. Did you mean "state_dir"?'],
    [
      'status:\n  boot_grace: 1m\n  hang_timout: 1m',
      ':3: status.hang_timout: unknown key. Did you mean "hang_timeout"?',
    ],
    ['limits:\n  zebra: 1', ':2: limits.zebra: unknown key. Use one of: label_values, sessions, wakes'],
    ['\r\nstatus:\r\n  hang_timeout: soon', ':3: status.hang_timeout: expected a duration such as'],
    ['status:\n  hang_timeout: 0', ':2: status.hang_timeout: expected a duration above zero'],
    ['status: 5m', ':1: status: expected keys with values'],
    ['listen: localhost:70000', ':1: listen: expected HOST:PORT'],
    ['listen: "[nope]:1"', ':1: listen: expected HOST:PORT'],
    ['discover: yes', ':1: discover: expected true or false'],
    ['sources: codex=/a', ':1: sources: expected a list'],
    [
      'sources:\n  - codex=/a\n  - claude=/b',
      ':3: sources[1].format: unknown format "claude". Did you mean "claude-code"?',
    ],
    ['sources:\n  - /just/a/path', ':2: sources[0]: expected FORMAT=PATH'],
    ['sources:\n  - codex=', ':2: sources[0].path: expected a path'],
    ['sources:\n  - format: codex\n    pth: /a', ':3: sources[0].pth: unknown key. Did you mean "path"?'],
    ['trusted_networks:\n  - 10.0.0.0/8\n  - 10.0.0.0/33', ':3: trusted_networks[1]: expected a network'],
    ['allowed_hosts: ["http://a/"]', ':1: allowed_hosts[0]: expected a host name'],
    ['prometheus_url: localhost:9090', ':1: prometheus_url: expected an address'],
    ['limits: {sessions: 0}', ':1: limits.sessions: expected a whole number from 1 up'],
    ['models:\n  4.1:\n    input: -1', ':3: models.4.1.input: expected US dollars'],
    ['- a', ':1: expected keys with values'],
    ['details: true\ndetails: false', ':2: this key is given twice'],
    ['details: true\n---\ndiscover: false', ':2: a second YAML document'],
    ['status:\n\thang_timeout: 1m', ':2: not valid YAML'],
    ['details: true\nlisten: [::1]:9464', ':2: not valid YAML'],
    ['disks:\n  - *.d', ': not valid YAML'],
    ['status: &a\n  boot_grace: *a', ':2: status.boot_grace: expected a duration'],
  ])('names the file, line and key for %j', (text, message) => {
    const file = fileWith(text);
    expect(refusal(() => loadConfig(file, {}))).toContain(file + message);
  });

  it('reports several faults at once, up to a point', () => {
    expect(refusal(() => load('listn: 1\ndisk: []'))).toMatch(/:1: listn.*"listen"\?\n.*:2: disk.*"disks"\?$/);
    const many = Array.from({ length: 25 }, (_, n) => `key${n}: 1`).join('\n');
    expect(refusal(() => load(many))).toMatch(/\nand 15 more\.$/);
  });

  it('does not repeat a password from a bad address', () => {
    expect(refusal(() => load('prometheus_url: ftp://me:hunter2@host'))).not.toContain('hunter2');
  });

  it.each([
    [{ listen: 'nowhere' }, /^--listen: expected HOST:PORT/],
    [{ sources: ['codx=/a'] }, /^--source: unknown format "codx"/],
    [{ prometheus_url: 'x' }, /^--prometheus-url: /],
    [{ status: { hang_timeout: 'x' } }, /^--hang-timeout: /],
  ])('names the flag for %j', (flags, message) => expect(refusal(() => load('', flags))).toMatch(message));

  it('explains a missing file, a folder and an oversized file', () => {
    expect(refusal(() => loadConfig(join(homedir(), 'none.yml'), {}))).toMatch(/none\.yml does not exist/);
    expect(refusal(() => loadConfig(homedir(), {}))).toMatch(/is a folder/);
    expect(refusal(() => load('#'.repeat(2 ** 21)))).toMatch(/over 1 MiB/);
  });

  it('either loads or explains, whatever the file holds', () => {
    const key = fc.constantFrom(...Object.keys(configSchema('/').shape));
    const content = fc.oneof(
      fc.uint8Array(),
      fc.dictionary(key, fc.jsonValue(), { maxKeys: 2 }).map((values) => stringify(values)),
    );
    const file = fileWith('');
    const property = fc.property(content, (bytes) => {
      writeFileSync(file, bytes);
      try {
        loadConfig(file, {});
      } catch (error) {
        expect(error).toBeInstanceOf(UserError);
      }
    });
    fc.assert(property, { seed: 1, numRuns: 200 });
  });
});
