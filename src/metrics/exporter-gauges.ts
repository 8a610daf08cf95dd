import { type Gauge, gauge, inSeconds, type Sample } from './gauge.ts';
import type { ExporterFacts, Snapshot } from './snapshot.ts';

function own(
  name: string,
  help: string,
  labels: string[],
  read: (of: ExporterFacts, all: Snapshot) => Sample[],
): Gauge {
  return gauge(`agent_exporter_${name}`, help, labels, (all) => (all.exporter ? read(all.exporter, all) : []));
}

export const EXPORTER_GAUGES: readonly Gauge[] = [
  own('build_info', "The collector's version. Always 1.", ['version'], ({ version }) => [[1, version]]),
  own('ready', '1 once what was on disk at start-up has been read.', [], ({ isReady }) => [[Number(isReady)]]),
  own('simulated', '1 if the sessions are those of `demo`, else 0.', [], (exporter) => [
    [Number(exporter.isSimulated)],
  ]),
  own('state_writable', '0 while the checkpoint cannot be saved, and posts are refused.', [], (exporter) => [
    [Number(exporter.isStateWritable)],
  ]),
  own('pushing', 'Only in OTLP pushes: 1, or 0 in those of a clean shutdown.', [], (_, { isPushing }) =>
    isPushing === undefined ? [] : [[Number(isPushing)]],
  ),
  own('files', 'Files being followed.', ['agent'], ({ sources }) => sources.map((s) => [s.files, s.format])),
  own('unreadable_files', 'Files, folders and agent servers that cannot be read.', ['agent'], ({ sources }) =>
    sources.map((source) => [source.unreadable, source.format]),
  ),
  own('sessions_over_limit', 'Sessions past `limits.sessions`, which have no series.', [], (_, all) => [
    [Math.max(0, all.sessions.length - (all.maxSessions ?? all.sessions.length))],
  ]),
  own('probe_success', "1 if the probe's latest run succeeded, else 0.", ['probe'], ({ probes }) =>
    probes.map((probe) => [Number(probe.succeeded), probe.name]),
  ),
  own('probe_last_success_timestamp_seconds', 'When the probe last succeeded.', ['probe'], ({ probes }) =>
    probes.map((probe) => [inSeconds(probe.lastSuccessAt), probe.name]),
  ),
];
