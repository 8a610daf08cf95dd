// What a running collector says of itself. It may have another config, user or host than this command has.
import { NAME } from '../../base/package.ts';
import { RequestFailed } from '../kit/client.ts';
import { counted } from '../kit/terminal.ts';
import { fault, note, ok, type Remark, type Setting, warning } from './finding.ts';

export interface CollectorReport {
  remarks: Remark[];
  unpricedModels: string[];
  /** In epoch seconds. It tells this collector from the others that a Prometheus scrapes. */
  startedAt?: number;
}

/** Each series of a metric, as one of its labels and its value. */
function series(text: string, name: string, label = ''): [label: string, value: number][] {
  const wanted = new RegExp(`[{,]${label}="((?:[^"\\\\]|\\\\.)*)"`);
  return [...text.matchAll(new RegExp(`^${name}(\\{.*\\})? (\\S+)$`, 'gm'))].map(([, labels = '', value]) => [
    wanted.exec(labels)?.[1] ?? '',
    Number(value),
  ]);
}

function healthOf(text: string): Remark[] {
  const own = (name: string, label?: string) => series(text, `agent_exporter_${name}`, label);
  const is = (name: string, value: number): boolean => own(name)[0]?.[1] === value;
  const remarks: Remark[] = [];
  if (is('simulated', 1)) {
    remarks.push(warning('It is the demo, and watches no real agent.', `Stop it, and run: ${NAME} serve`));
  }
  if (is('ready', 0)) remarks.push(note('It is still catching up, and withholds its counters until then.'));
  if (is('state_writable', 0)) {
    remarks.push(
      fault('It cannot save its state, and refuses posts.', 'Free space or fix the permissions of its state folder.'),
    );
  }
  for (const [agent, count] of own('unreadable_files', 'agent').filter(([, value]) => value > 0)) {
    remarks.push(
      fault(`It cannot read ${counted(count, `${agent} path`)}.`, 'Let its user read them. Its log names each.'),
    );
  }
  for (const [probe] of own('probe_success', 'probe').filter(([, value]) => value === 0)) {
    remarks.push(fault(`Its ${probe} probe is failing.`, 'Its log has the cause.'));
  }
  const skipped = [...own('bad_lines_total'), ...own('unknown_records_total')].reduce((sum, [, n]) => sum + n, 0);
  if (skipped > 0) {
    const fix = 'Its log gives the place of each damaged one.';
    remarks.push(note(`It has skipped ${counted(skipped, 'line')} in all, posted ones included.`, fix));
  }
  if (own('sessions_over_limit').some(([, value]) => value > 0)) {
    remarks.push(
      warning('Some sessions have no series, and so no alerts.', 'Raise "limits.sessions" in its config file.'),
    );
  }
  return remarks;
}

/** Its counters reach back for ever, so only it can say what it has failed to read lately. */
async function misreadingOf({ client }: Setting): Promise<Remark[]> {
  try {
    const { not_understood = [] } = await client.json<{ not_understood?: string[] }>('/api/v1/sessions');
    const fix = `Check the format given to each source, then upgrade ${NAME}.`;
    return not_understood.map((agent) => fault(`It no longer understands what ${agent} writes.`, fix));
  } catch (error) {
    if (!(error instanceof RequestFailed)) throw error;
    return [note('Could not ask whether it understands every agent.', error.message)];
  }
}

function unanswered({ status, message }: RequestFailed, { client, isCollectorExpected }: Setting): Remark {
  if (status !== undefined) return fault(`${client.url} refused to give its metrics (status ${status}).`, message);
  const fix = `Start one with "${NAME} serve", or give its address with --url.`;
  return (isCollectorExpected ? fault : warning)(`No collector answers at ${client.url}.`, fix);
}

export async function checkCollector(setting: Setting): Promise<CollectorReport> {
  const { url } = setting.client;
  let text: string;
  try {
    text = await setting.client.text('/metrics');
  } catch (error) {
    if (!(error instanceof RequestFailed)) throw error;
    return { remarks: [unanswered(error, setting)], unpricedModels: [] };
  }
  const version = series(text, 'agent_exporter_build_info', 'version')[0]?.[0];
  if (version === undefined) {
    const fix = 'Check --url. If another program has the port, start the collector with another --listen.';
    return { remarks: [fault(`What answers at ${url} is not a collector.`, fix)], unpricedModels: [] };
  }
  const isReal = series(text, 'agent_exporter_simulated')[0]?.[1] !== 1;
  const unpriced = series(text, 'model_unpriced_calls_total', 'model').filter(([, calls]) => isReal && calls > 0);
  const files = series(text, 'agent_exporter_files').reduce((sum, [, count]) => sum + count, 0);
  return {
    remarks: [
      ok(`Version ${version} answers at ${url}, and follows ${counted(files, 'file')}.`),
      ...healthOf(text),
      ...(await misreadingOf(setting)),
    ],
    // Its counters never forget, so a model that the config has since priced is left out.
    unpricedModels: unpriced
      .map(([model]) => model)
      .filter((model) => setting.config.models[model]?.input === undefined),
    startedAt: series(text, 'process_start_time_seconds')[0]?.[1],
  };
}
