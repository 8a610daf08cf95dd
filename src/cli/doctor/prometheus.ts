// Whether Prometheus scrapes this collector, has its rules, and can send their alerts on.
import { NAME } from '../../base/package.ts';
import type { AlertsConfig } from '../../config/alerts.ts';
import { RULE_GROUPS } from '../../generate/rules/index.ts';
import { selectorFor } from '../../generate/rules/promql.ts';
import { Prometheus } from '../../wakes/prometheus.ts';
import { counted } from '../kit/terminal.ts';
import { fault, listed, note, ok, type Remark, type Setting, warning } from './finding.ts';

const GENERATE = `"${NAME} generate --out DIR"`;
const REACH =
  "Check the target's address, the firewall and the token. For a Prometheus elsewhere, serve with --listen :9464.";

async function checkScrapes(prometheus: Prometheus, alerts: AlertsConfig, startedAt?: number): Promise<Remark[]> {
  const targets = (await prometheus.targets()).filter(({ labels }) => labels.job === alerts.job);
  if (targets.length === 0) {
    const fix = `Add the scrape job from deploy/prometheus.yml, which ${GENERATE} writes, and reload Prometheus.`;
    return [fault(`${prometheus.url} has no target in the job ${alerts.job}.`, fix)];
  }
  const up = targets.filter(({ health }) => health === 'up').map(({ labels }) => labels.instance ?? '');
  const down = targets.filter(({ health }) => health === 'down');
  // An address says little, since Prometheus may know this host by any name.
  const starts = await prometheus.query(selectorFor(alerts)('process_start_time_seconds'));
  const us = starts.find(({ metric, value }) => Number(value[1]) === startedAt && up.includes(metric.instance ?? ''));

  const remarks: Remark[] = [];
  if (us) {
    remarks.push(ok(`${prometheus.url} scrapes this collector as ${us.metric.instance}.`));
  } else if (startedAt === undefined && up.length > 0) {
    remarks.push(note(`${prometheus.url} scrapes ${listed(up)}.`));
  } else if (down.length < targets.length) {
    const fix = 'If either has only just started, try again in a minute. If not, add it to deploy/targets.yml.';
    remarks.push(warning(`${prometheus.url} has not scraped this collector.`, fix));
  }
  if (down.length > 0) {
    const causes = listed(down.map(({ labels, lastError }) => `${labels.instance} (${lastError})`));
    // Another host that is down is no fault of this one's.
    remarks.push((us ? warning : fault)(`It cannot scrape ${causes}.`, REACH));
  }
  return remarks;
}

async function checkRules(prometheus: Prometheus, alerts: AlertsConfig): Promise<Remark> {
  const rules = RULE_GROUPS.flatMap((group) => group.rules(alerts));
  const wanted = [...new Set(rules.flatMap((rule) => ('alert' in rule ? rule.alert : [])))];
  const loaded = await prometheus.alertNames();
  const missing = wanted.filter((name) => !loaded.has(name));
  if (missing.length === 0) return ok(`It has all ${counted(wanted.length, 'alert')}.`);
  const fix = `Run ${GENERATE}, add DIR/alerts/*.yml to its rule_files, and reload Prometheus.`;
  // People drop the rules that they do not want, but without this one nobody hears of a stall.
  return (missing.includes('AgentStalled') ? fault : warning)(`It lacks the rules for ${listed(missing)}.`, fix);
}

async function checkAlertmanager(prometheus: Prometheus): Promise<Remark[]> {
  // Other servers with Prometheus' API lack this route.
  if (await prometheus.hasAlertmanager().catch(() => true)) return [];
  const fix = `Add the "alerting" block from deploy/prometheus.yml, which ${GENERATE} writes, and reload Prometheus.`;
  return [warning('It sends its alerts to no Alertmanager, so it pages nobody.', fix)];
}

export async function checkPrometheus({ config }: Setting, startedAt?: number): Promise<Remark[]> {
  if (config.prometheus_url === undefined) {
    return [note('Not checked. Alerts and wakes need one.', 'Give its address with --prometheus-url.')];
  }
  const prometheus = new Prometheus(config.prometheus_url);
  try {
    return [
      ...(await checkScrapes(prometheus, config.alerts, startedAt)),
      await checkRules(prometheus, config.alerts),
      ...(await checkAlertmanager(prometheus)),
    ];
  } catch (error) {
    return [fault(`The doctor ${(error as Error).message}.`, 'Start Prometheus, or correct --prometheus-url.')];
  }
}
