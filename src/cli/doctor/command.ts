import { homedir } from 'node:os';
import { type Config, loadConfig } from '../../config/load.ts';
import { urlOf } from '../../server/listener.ts';
import { STATUS_LOOKS } from '../../wall/appearance.ts';
import { type ClientFlags, tokenFileOf } from '../kit/address.ts';
import { Client } from '../kit/client.ts';
import { Progress } from '../kit/progress.ts';
import { counted, paint, printable, screenOf } from '../kit/terminal.ts';
import { checkCollector } from './collector.ts';
import { checkAgents, checkLines, checkPrices, checkState } from './files.ts';
import type { Finding, Level, Remark, Setting } from './finding.ts';
import { checkHooks } from './hooks.ts';
import { checkPrometheus } from './prometheus.ts';
import { scanFiles } from './scan.ts';
import { checkSockets } from './sockets.ts';

interface DoctorFlags extends ClientFlags {
  config?: string;
  prometheusUrl?: string;
  json?: boolean;
}

const COLOURS: Record<Level, string> = {
  ok: STATUS_LOOKS.ready.colour,
  note: STATUS_LOOKS.idle.colour,
  warning: STATUS_LOOKS.needs_input.colour,
  fault: STATUS_LOOKS.stalled.colour,
};
const LEVEL_WIDTH = 8;

/** Every check, in the order that data flows. None of them writes anything. */
async function examine(setting: Setting): Promise<Finding[]> {
  const scan = await scanFiles(setting);
  const collector = await checkCollector(setting);
  const bySubject: Record<string, Remark[]> = {
    Agents: checkAgents(scan, setting),
    Lines: checkLines(scan, setting),
    Prices: checkPrices(scan, collector.unpricedModels),
    Hooks: checkHooks(setting),
    Sockets: await checkSockets(setting),
    State: await checkState(setting),
    Collector: collector.remarks,
    Prometheus: await checkPrometheus(setting, collector.startedAt),
  };
  return Object.entries(bySubject).flatMap(([subject, remarks]) => remarks.map((remark) => ({ subject, ...remark })));
}

function report(findings: Finding[]): string {
  const looks = screenOf(process.stdout);
  const lines = findings.flatMap(({ subject, level, message, fix }, index) => [
    ...(subject === findings[index - 1]?.subject ? [] : [paint(subject, 'bold', looks)]),
    `  ${paint(level.padEnd(LEVEL_WIDTH), COLOURS[level], looks)} ${printable(message)}`,
    ...(fix === undefined ? [] : [`  ${' '.repeat(LEVEL_WIDTH)} → ${printable(fix)}`]),
  ]);
  const total = (level: Level): string => counted(findings.filter((each) => each.level === level).length, level);
  return `${lines.join('\n')}\n\n${total('fault')}, ${total('warning')}.\n`;
}

/** The config's own token goes only to the config's own address. */
function clientFor(flags: DoctorFlags, config: Config, namedUrl: string | undefined): Client {
  const tokenFile = tokenFileOf(flags) ?? (namedUrl === undefined ? config.token_file : undefined);
  return new Client({ url: namedUrl ?? urlOf(config), tokenFile });
}

export async function doctorCommand(flags: DoctorFlags): Promise<void> {
  const config = loadConfig(flags.config, { prometheus_url: flags.prometheusUrl });
  const namedUrl = flags.url ?? (process.env.AGENT_STATE_METRICS_URL || undefined);
  const progress = new Progress("Reading agents' files");
  const findings = await examine({
    config,
    home: homedir(),
    env: process.env,
    now: Date.now(),
    client: clientFor(flags, config, namedUrl),
    isCollectorExpected: namedUrl !== undefined,
    onProgress: (done, total) => progress.update(done, total),
  }).finally(() => progress.clear());
  const isHealthy = findings.every(({ level }) => level !== 'fault');
  process.stdout.write(flags.json ? `${JSON.stringify({ healthy: isHealthy, findings })}\n` : report(findings));
  if (!isHealthy) process.exitCode = 1;
}
