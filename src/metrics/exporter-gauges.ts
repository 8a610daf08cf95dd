import { type ExporterFacts, type Gauge, gauge, inSeconds, type Sample, type Snapshot } from './snapshot.ts';

function exporterGauge(
  name: string,
  help: string,
  labels: string[],
  read: (exporter: ExporterFacts, all: Snapshot) => Sample[],
): Gauge {
  return gauge(`agent_exporter_${name}`, help, labels, (all) => (all.exporter ? read(all.exporter, all) : []));
}

export const EXPORTER_GAUGES: readonly Gauge[] = [
  exporterGauge('build_info', "The collector's version. Always 1.", ['version'], ({ version }) => [[1, version]]),
  exporterGauge('ready', '1 once what was on disk at start-up has been read.', [], ({ isReady }) => [
    [Number(isReady)],
  ]),
  exporterGauge('simulated', '1 if the sessions are those of `demo`, else 0.', [], (exporter) => [
    [Number(exporter.isSimulated)],
  ]),
  exporterGauge('state_writable', '0 while the checkpoint cannot be saved, and posts are refused.', [], (exporter) => [
    [Number(exporter.isStateWritable)],
  ]),
  exporterGauge(
    'config_last_reload_successful',
    '0 while the config in force is an older one, since the latest was refused.',
    [],
    ({ lastReload }) => [[Number(lastReload.succeeded)]],
  ),
  exporterGauge(
    'config_last_reload_success_timestamp_seconds',
    'When the config in force was read.',
    [],
    ({ lastReload }) => [[inSeconds(lastReload.lastSuccessAt)]],
  ),
  exporterGauge('pushing', 'Only in OTLP pushes: 1, or 0 in those of a clean shutdown.', [], (_, { isPushing }) =>
    isPushing === undefined ? [] : [[Number(isPushing)]],
  ),
  exporterGauge('files', 'Files being followed.', ['agent'], ({ sources }) => sources.map((s) => [s.files, s.format])),
  exporterGauge('unreadable_files', 'Files, folders and agent servers that cannot be read.', ['agent'], ({ sources }) =>
    sources.map((source) => [source.unreadable, source.format]),
  ),
  exporterGauge('sessions_over_limit', 'Sessions past `limits.sessions`, which have no series.', [], (_, all) => [
    [Math.max(0, all.sessions.length - (all.maxSessions ?? all.sessions.length))],
  ]),
  exporterGauge('probe_success', "1 if the probe's latest run succeeded, else 0.", ['probe'], ({ probes }) =>
    probes.map((probe) => [Number(probe.succeeded), probe.name]),
  ),
  exporterGauge('probe_last_success_timestamp_seconds', 'When the probe last succeeded.', ['probe'], ({ probes }) =>
    probes.map((probe) => [inSeconds(probe.lastSuccessAt), probe.name]),
  ),
];
