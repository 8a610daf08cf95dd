// No service manager runs here: the files are validated, and their commands and settings are tried on their own.
import { execFileSync, spawn, spawnSync } from 'node:child_process';
import { mkdirSync, readFileSync, symlinkSync } from 'node:fs';
import { dirname, join } from 'node:path';
import { expect, onTestFinished, test } from 'vitest';
import { loadConfig } from '../src/config/load.ts';
import { MAIN, spawnCollector } from './support/cli.ts';
import { append, scratchFolder } from './support/files.ts';
import { inRepository } from './support/generated.ts';
import { hostHas } from './support/host.ts';
import { until } from './support/until.ts';

const UNIT = inRepository('deploy/service/agent-state-metrics.service');
const PLIST = inRepository('deploy/service/agent-state-metrics.plist');
const unit = readFileSync(UNIT, 'utf8');
const settings = (key) => unit.match(new RegExp(`(?<=^${key}=).*`, 'gm')) ?? [];
const has = (program) => hostHas(program, spawnSync(program, ['--version']).status === 0);

function verify(path) {
  const { status, stdout, stderr } = spawnSync('systemd-analyze', ['verify', path], { encoding: 'utf8' });
  // A misspelt setting is only a warning, and the host's own units may have some too.
  return { status, remarks: (stdout + stderr).split('\n').filter((line) => line.includes('agent-state-metrics')) };
}

test.runIf(has('systemd-analyze'))('systemd finds no fault in the unit, and does in a misspelt copy', () => {
  expect(verify(UNIT)).toEqual({ status: 0, remarks: [] });
  const copy = append(join(scratchFolder(), 'agent-state-metrics.service'), unit.replace('ProtectHome', 'ProtectHom'));
  expect(verify(copy).remarks.join()).toContain('ProtectHom');
});

test("the unit hides neither agents' files, their task output nor their processes", () => {
  const open = { ProtectHome: 'read-only', PrivateTmp: 'no', ProtectProc: 'default', ProcSubset: 'all' };
  for (const [key, value] of Object.entries(open)) expect(settings(key), key).toEqual([value]);
  expect(['DynamicUser', 'PrivateUsers', 'PrivatePIDs', 'PrivateNetwork'].flatMap(settings)).toEqual([]);
  expect(settings('AmbientCapabilities')).toEqual(['CAP_DAC_READ_SEARCH']);
});

test("the unit's variables are config keys", () => {
  const env = Object.fromEntries(settings('Environment').map((each) => each.split('=')));
  expect(loadConfig(undefined, {}, env)).toMatchObject({
    homes: ['/home/*'],
    state_dir: `/var/lib/${settings('StateDirectory')}`,
  });
});

test("the unit's reload command reloads a collector", async () => {
  const { child, output } = await spawnCollector();
  execFileSync('sh', ['-c', settings('ExecReload')[0]], { env: { MAINPID: String(child.pid) } });
  await until(() => expect(output.stderr).toContain('The config was reloaded'));
});

test.runIf(has('python3'))('the plist parses, and its command starts a collector that logs to a file', async () => {
  const toJson = 'import json, plistlib, sys; print(json.dumps(plistlib.loads(sys.stdin.buffer.read())))';
  const job = JSON.parse(execFileSync('python3', ['-c', toJson], { input: readFileSync(PLIST), encoding: 'utf8' }));
  expect(job).toMatchObject({ Label: 'agent-state-metrics', RunAtLoad: true, KeepAlive: { SuccessfulExit: false } });

  const home = scratchFolder();
  mkdirSync(join(home, 'Library/Logs'), { recursive: true });
  symlinkSync(MAIN, join(home, 'agent-state-metrics'));
  const PATH = [home, dirname(process.execPath), job.EnvironmentVariables.PATH].join(':');
  const [program, ...args] = job.ProgramArguments;
  const child = spawn(program, args, { env: { HOME: home, PATH, AGENT_STATE_METRICS_LISTEN: '127.0.0.1:0' } });
  onTestFinished(() => void child.kill('SIGKILL'));
  const log = join(home, 'Library/Logs/agent-state-metrics.log');
  await until(() => expect(readFileSync(log, 'utf8')).toContain('Ready'));
});
