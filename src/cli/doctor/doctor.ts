// Every check, in the order that data flows. None of them writes anything.
import { checkCollector } from './collector.ts';
import { checkAgents, checkLines, checkPrices } from './files.ts';
import type { Finding, Remark, Setting } from './finding.ts';
import { checkHooks } from './hooks.ts';
import { checkPrometheus } from './prometheus.ts';
import { scanFiles } from './scan.ts';
import { checkState } from './state.ts';

export async function examine(setting: Setting): Promise<Finding[]> {
  const scan = scanFiles(setting);
  const collector = await checkCollector(setting);
  const bySubject: Record<string, Remark[]> = {
    Agents: checkAgents(scan, setting),
    Lines: checkLines(scan, setting),
    Prices: checkPrices(scan, collector.unpricedModels),
    Hooks: checkHooks(setting),
    State: await checkState(setting),
    Collector: collector.remarks,
    Prometheus: await checkPrometheus(setting, collector.startedAt),
  };
  return Object.entries(bySubject).flatMap(([subject, remarks]) => remarks.map((remark) => ({ subject, ...remark })));
}
