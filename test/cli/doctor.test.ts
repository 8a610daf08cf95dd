import { execFileSync } from 'node:child_process';
import { mkdirSync, readdirSync, readFileSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { expect, test } from 'vitest';
import type { Finding } from '../../src/cli/doctor/finding.ts';
import { commandOf, quote, wordsOf } from '../../src/cli/setup/hook-command.ts';
import { runCli, spawnCollector } from '../support/cli.ts';
import { startCollector } from '../support/collector.ts';
import { append, scratchFolder } from '../support/files.ts';
import { startPrometheus } from '../support/stack.ts';
import { until } from '../support/until.ts';

/** The address of a collector that has stopped. */
async function vacantUrl() {
  const { url, stop } = await startCollector();
  await stop();
  return url;
}

async function configFlags(values: object = {}) {
  const config = { listen: new URL(await vacantUrl()).host, ...values };
  return ['--config', append(join(scratchFolder(), 'config.yml'), JSON.stringify(config))];
}

async function doctor(flags: string[], home?: string) {
  const { code, stdout } = await runCli(['doctor', '--json', ...flags], { home });
  const findings: Finding[] = JSON.parse(stdout).findings;
  for (const { level, fix } of findings) if (level === 'fault' || level === 'warning') expect(fix).toBeTruthy();
  const about = (subject: string) =>
    findings.flatMap((each) => (each.subject === subject ? `${each.level}: ${each.message}` : [])).join('\n');
  return { code, stdout, about };
}

test('a new machine has no fault, is told what to do, and is left as it was', async () => {
  const home = scratchFolder();
  const { code, stdout } = await runCli(['doctor', ...(await configFlags())], { home });
  expect(code).toBe(0);
  expect(stdout).toMatch(
    /Found no agent's files in .*~\/.claude.*No collector answers.*→ Start one.*0 faults, 2 warn/s,
  );
  expect(readdirSync(home)).toEqual([]);
});

test('it says whether sockets can be read', async () => {
  const flags = await configFlags();
  expect((await doctor(flags)).about('Sockets')).toMatch(/^ok: ss shows/);
  const PATH = scratchFolder();
  writeFileSync(join(PATH, 'ss'), '#!/bin/sh\necho "ss: invalid option" >&2; exit 255\n', { mode: 0o755 });
  const { code, stdout } = await runCli(['doctor', ...flags], { env: { PATH } });
  expect(stdout).toMatch(/warning +Could not tell, since ss failed: ss: invalid option.*→ Install or update iproute2/s);
  expect(code).toBe(0);
});

test('a named pipe and a compression that cannot be unpacked are faults', async () => {
  const folder = scratchFolder();
  execFileSync('mkfifo', [join(folder, 'events.jsonl')]);
  append(join(folder, 'old.jsonl.xz'), Buffer.from('fd377a585a00', 'hex'));
  const { code, about } = await doctor(await configFlags({ sources: [`native=${folder}`] }));
  expect(about('Agents')).toMatch(/fault: Cannot read .*events\.jsonl \(it is a named pipe.*old\.jsonl\.xz \(.*is xz/);
  expect(code).toBe(1);
});

test('with no collector it finds files, damaged lines and unpriced models, and quotes no line', async () => {
  const log = append(join(scratchFolder(), 'events.jsonl'), [
    { type: 'model_call', session: 'a', model: 'claude-sonnet-4-5', input: 10 },
    '{"secret prompt',
    { type: 'model_call', session: 'a', model: 'home-made', input: 10 },
  ]);
  const sources = [`native=${log}`, `native=${log}.missing`];
  const { code, stdout, about } = await doctor(await configFlags({ sources }));
  expect(code).toBe(0);
  expect(about('Agents')).toMatch(/ok: native in .*: 1 file.*warning: The source .*missing matches nothing/s);
  expect(about('Lines')).toMatch(/warning: native: skipped 1 of 3 lines.*events.jsonl:2/);
  expect(about('Prices')).toContain('warning: Calls to home-made are unpriced');
  expect(stdout).not.toContain('secret');

  const priced = await doctor(await configFlags({ sources, models: { 'home-made': { input: 1 } } }));
  expect(priced.about('Prices')).toMatch(/^ok/);
});

test('a source that is not understood, an unusable state folder and a named collector that is down are faults', async () => {
  const log = append(join(scratchFolder(), 'events.jsonl'), Array(30).fill('not json'));
  const flags = await configFlags({ sources: [`native=${log}`], state_dir: join(log, 'state') });
  const url = await vacantUrl();
  const { code, about } = await doctor([...flags, '--url', url, '--prometheus-url', url]);
  expect(code).toBe(1);
  for (const subject of ['Lines', 'State', 'Collector', 'Prometheus']) expect(about(subject)).toMatch(/^fault/);
});

test('hooks are missing, installed, turned off, or left pointing at a program that is gone', async () => {
  const home = scratchFolder();
  const flags = await configFlags();
  const hooks = async () => (await doctor(flags, home)).about('Hooks');
  const path = join(home, '.claude/settings.json');
  mkdirSync(join(home, '.claude'));
  expect(await hooks()).toMatch(/^note: claude-code: not installed/);
  await runCli(['setup', 'claude-code'], { home });
  expect(await hooks()).toBe('ok: claude-code: installed in ~/.claude/settings.json.');
  const installed = readFileSync(path, 'utf8');
  writeFileSync(path, JSON.stringify({ ...JSON.parse(installed), disableAllHooks: true }));
  expect(await hooks()).toMatch(/^warning: .*turned off/);
  writeFileSync(path, installed.replaceAll('main.js', 'moved.js'));
  expect(await hooks()).toMatch(/^fault: .*moved.js, which is gone/);
});

test("a hook's paths are read back whatever they hold", () => {
  const words = ['/opt/my node/node', "/home/o'brien/$x/main.js"];
  expect(wordsOf(commandOf({ program: words.map(quote).join(' '), agent: 'codex' })).slice(0, 2)).toEqual(words);
});

test('it tells the collector that a real Prometheus scrapes from one that it does not', async () => {
  const other = await startCollector();
  await until(() => expect(process.uptime()).toBeGreaterThan(2));
  const scraped = await spawnCollector();
  await scraped.post([{ type: 'model_call', session: 'a', model: 'posted-model', input: 10 }]);
  const alertmanager = { url: await vacantUrl() };
  const [prometheus, mute] = await Promise.all([
    startPrometheus({ targets: [scraped.url], alertmanager }),
    startPrometheus({ targets: [scraped.url] }),
  ]);
  await until(async () => expect((await prometheus.api('alertmanagers')).activeAlertmanagers).toHaveLength(1));
  const ask = (url: string, flags: string[] = []) =>
    doctor(['--url', url, '--prometheus-url', prometheus.url, ...flags]);

  const healthy = await ask(scraped.url);
  expect(healthy.code).toBe(0);
  expect(healthy.about('Prometheus')).toMatch(/^ok: .* scrapes this collector as .*\nok: It has all \d+ alerts.$/);
  expect(healthy.about('Prices')).toContain('posted-model');
  expect((await ask(other.url)).about('Prometheus')).toMatch(/^warning: .* has not scraped this collector/);
  const unheard = await ask(scraped.url, ['--prometheus-url', mute.url]);
  expect(unheard.about('Prometheus')).toMatch(/\nwarning: .*no Alertmanager/);
  const otherJob = await ask(scraped.url, await configFlags({ alerts: { job: 'other' } }));
  expect(otherJob.about('Prometheus')).toMatch(/^fault: .* no target in the job other/);

  scraped.child.kill();
  await until(async () => expect(await prometheus.query('up == 0')).toHaveLength(1));
  expect((await ask(scraped.url)).about('Prometheus')).toMatch(/^fault: It cannot scrape/);
});

test('new types of record are no fault, and missed usage is, in files and in a running collector', async () => {
  const records = [{ type: 'turn_started', session: 'a' }, ...Array(60).fill({ type: 'novel', session: 'a' })];
  const log = append(join(scratchFolder(), 'events.jsonl'), records);
  const { url, post } = await startCollector();
  await post(records);
  const flags = [...(await configFlags({ sources: [`native=${log}`] })), '--url', url];
  const before = await doctor(flags);
  expect(before.about('Lines')).toMatch(/^note: native: skipped 60 of 61/);
  expect(before.code).toBe(0);

  const renamed = [1, 2, 3, 4, 5].map((output) => ({ type: 'llm_call', session: 'a', input: 100, output }));
  append(log, renamed);
  await post(renamed);
  const { about } = await doctor(flags);
  expect(about('Lines')).toMatch(/^fault: .*usage of its model calls is missing/);
  expect(about('Collector')).toContain('fault: It no longer understands what native writes.');
});
