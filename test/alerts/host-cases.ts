import { type Case, HOST, series } from './support.ts';

const codex = { agent: 'codex' };
const cost = (values, labels = {}) => series('model_cost_usd_total', values, { ...codex, model: 'a', ...labels });
const unpriced = (values, labels = {}) => series('model_unpriced_calls_total', values, { ...codex, ...labels });
const TARGET_OWNER = { user: 'a', team: 'web' };
const overLimit = (labels) => ({
  at: 25,
  labels: { ...labels, severity: 'warning' },
  summary: 'Coding agents are spending fast.',
  description:
    'Agents on devbox:9464 are spending about 120 US dollars an hour, and have been over 100 for at least 15m.',
});
const disk = (mount, freeGb, sizeGb) => [
  series('agent_host_disk_free_bytes', freeGb * 1e9, { mount }),
  series('agent_host_disk_size_bytes', sizeGb * 1e9, { mount }),
];
const load = (values, cpus) => [series('agent_host_load1', values), series('agent_host_cpus', cpus)];
const perMinute = (counts) =>
  Object.entries(counts).map(([name, count]) => series(`agent_exporter_${name}_total`, (m) => m * count, codex));

const needed = (kind, expected, missed) => [
  series('agent_exporter_expected_records_total', (m) => m * expected, { ...codex, kind }),
  series('agent_exporter_missed_records_total', (m) => m * missed, { ...codex, kind }),
];

const blindBecause = (cause, labels, text, faulty): Case => ({
  name: `fires when the collector ${text}`,
  series: faulty,
  firing: { 4.5: [], 10: ['warning'] },
  says: {
    at: 10,
    labels: { ...HOST, ...labels, cause, severity: 'warning' },
    summary: 'A collector cannot see all that it should.',
    description: `The collector on devbox:9464 ${text}. That has lasted at least 5m, and stalls there may be missed or false.`,
  },
});

export const HOST_CASES: Record<string, Case[]> = {
  AgentQuotaNearlyUsed: [
    { name: 'fires at 90%', series: [series('agent_quota_used_ratio', 0.9)], firing: { 1: ['info'] } },
    { name: 'is silent at 89%', series: [series('agent_quota_used_ratio', 0.89)], silentUntil: 10 },
  ],
  AgentSpendHigh: [
    {
      name: "fires when a host's models together cost $120 an hour",
      series: [
        cost((m) => m),
        cost((m) => m, { model: 'b' }),
        unpriced(7),
        unpriced((m) => m, { instance: 'runner:9464' }),
      ],
      firing: { 15: [], 25: ['warning'] },
      says: overLimit(HOST),
    },
    {
      name: "fires once when a host's users together cost $120 an hour",
      series: [
        cost((m) => m, { user: 'a', team: 'web' }),
        cost((m) => m, { user: 'b' }),
        series('agent_exporter_ready', 1),
      ],
      firing: { 25: ['warning'] },
      says: overLimit(HOST),
    },
    {
      name: "keeps the scrape target's owner",
      series: [
        cost((m) => m, TARGET_OWNER),
        cost((m) => m, { ...TARGET_OWNER, exported_user: 'b', exported_team: 'data' }),
        series('agent_exporter_ready', 1, TARGET_OWNER),
      ],
      firing: { 25: ['warning'] },
      says: overLimit({ ...HOST, ...TARGET_OWNER }),
    },
    {
      name: 'says when its figure leaves out unpriced calls',
      series: [cost((m) => m * 2), unpriced((m) => m)],
      firing: { 25: ['warning'] },
      says: {
        at: 25,
        labels: { ...HOST, severity: 'warning' },
        summary: 'Coding agents are spending fast.',
        description:
          'Agents on devbox:9464 are spending about 120 US dollars an hour, and have been over 100 for at least 15m. That leaves out calls that have no price.',
      },
    },
    {
      name: 'is silent for two hosts at $90 an hour',
      series: [cost((m) => m * 1.5), cost((m) => m * 1.5, { instance: 'runner:9464' })],
      silentUntil: 40,
    },
    { name: 'is silent for a short burst', series: [cost((m) => Math.min(m, 8) * 20)], silentUntil: 40 },
  ],
  AgentHostDiskLow: [
    {
      name: 'fires under 20 GB and a quarter free',
      series: disk('/work', 19.5, 100),
      firing: { 1: ['warning'] },
      says: {
        at: 1,
        labels: { ...HOST, mount: '/work', severity: 'warning' },
        summary: "A disk on an agent's host is nearly full.",
        description: '/work on devbox:9464 has 19.5 GB free.',
      },
    },
    {
      name: 'is silent for a small disk that is half empty, and a large one with 20 GB',
      series: [...disk('/small', 8, 16), ...disk('/large', 20, 2000)],
      silentUntil: 10,
    },
  ],
  AgentHostOverloaded: [
    { name: 'fires after 15 minutes over twice the CPUs', series: load(9, 4), firing: { 14.5: [], 16: ['info'] } },
    {
      name: 'is silent at twice the CPUs, and for a spike',
      series: load((m) => (m < 10 ? 90 : 32), 16),
      silentUntil: 30,
    },
  ],
  AgentHostQuietAgain: [
    {
      name: 'fires five minutes after a busy spell, until that is an hour old',
      series: load((m) => (m < 10 ? 12 : 3), 16),
      firing: { 14.5: [], 15: ['info'], 71: [] },
    },
    { name: 'is silent on a host that was never busy', series: load(7, 16), silentUntil: 30 },
    { name: 'is silent for short lulls', series: load((m) => (m % 5 < 1 ? 12 : 3), 16), silentUntil: 30 },
  ],
  AgentExporterDown: [
    {
      name: 'fires after two minutes',
      series: [series('up', (m) => m < 1 || m >= 5)],
      firing: { 2.5: [], 3: ['critical'], 5: [] },
    },
    {
      name: 'is silent for a restart, and for another job',
      series: [series('up', (m) => m < 1 || m >= 2.5), series('up', 0, { job: 'node' })],
      silentUntil: 10,
    },
  ],
  AgentExporterSilent: [
    {
      name: 'fires three minutes after the last push, until pushes return',
      series: [series('agent_exporter_pushing', (m) => m <= 1 || m >= 10 || undefined)],
      firing: { 3.5: [], 4.5: ['critical'], 9.5: ['critical'], 10: [] },
    },
    {
      name: 'forgets a host after an hour',
      series: [series('agent_exporter_pushing', (m) => m <= 1 || undefined)],
      firing: { 60: ['critical'], 62: [] },
    },
    {
      name: 'is silent after a clean shutdown',
      series: [series('agent_exporter_pushing', (m) => (m <= 2 ? m < 2 : undefined))],
      silentUntil: 70,
    },
    {
      name: 'is silent for a short gap',
      series: [series('agent_exporter_pushing', (m) => m <= 1 || m >= 3.5 || undefined)],
      silentUntil: 10,
    },
    {
      name: 'is silent for a collector that is scraped, even one that used to push',
      series: [series('up', 1), series('agent_exporter_pushing', (m) => m <= 1 || undefined)],
      silentUntil: 10,
    },
  ],
  AgentExporterReloadFailed: [
    {
      name: 'fires ten minutes after a refused reload, through a missed scrape, until one succeeds',
      series: [series('agent_exporter_config_last_reload_successful', (m) => (m === 6 ? undefined : m < 1 || m >= 14))],
      firing: { 10.5: [], 11: ['warning'], 14: [] },
      says: {
        at: 12,
        labels: { ...HOST, severity: 'warning' },
        summary: 'A collector has refused its new config.',
        description:
          'The collector on devbox:9464 could not reload its config at least 10m ago, and still runs on the old one. Its log gives the cause. A restart may fail.',
      },
    },
    {
      name: 'is silent for a slip that is soon corrected',
      series: [series('agent_exporter_config_last_reload_successful', (m) => m < 1 || m >= 9)],
      silentUntil: 19,
    },
  ],
  AgentExporterBlind: [
    blindBecause('unreadable', codex, 'cannot read some codex files', [
      series('agent_exporter_unreadable_files', 2, codex),
    ]),
    blindBecause(
      'not_understood',
      codex,
      'no longer understands what codex writes',
      perMinute({ lines: 300, bad_lines: 10, unknown_records: 280 }),
    ),
    blindBecause('probe', { probe: 'host' }, 'has a failing host probe', [
      series('agent_exporter_probe_success', 0, { probe: 'host' }),
    ]),
    blindBecause('state', {}, 'cannot write its state folder', [series('agent_exporter_state_writable', 0)]),
    blindBecause('full', { limit: 'active_sessions' }, 'has more active sessions than it may list', [
      series('agent_exporter_limit_hits_total', (m) => (m < 1 ? 0 : 40), { limit: 'active_sessions' }),
    ]),
    {
      name: 'is silent while only idle sessions make room',
      series: [series('agent_exporter_limit_hits_total', (m) => m, { limit: 'listed_sessions' })],
      silentUntil: 30,
    },
    blindBecause('starting', {}, 'is still catching up', [series('agent_exporter_ready', 0)]),
    {
      name: 'is silent for unknown records, however many and with nothing else',
      series: [...perMinute({ lines: 6000, bad_lines: 0, unknown_records: 6000 }), ...needed('usage', 0, 0)],
      silentUntil: 30,
    },
    {
      ...blindBecause('not_understood', codex, 'no longer understands what codex writes', [
        ...perMinute({ lines: 1000, bad_lines: 0, unknown_records: 0 }),
        ...needed('usage', 2, 2),
        ...needed('turns', 2, 2),
      ]),
      name: 'fires once when usage and turns are both missed among lines that are understood',
    },
    {
      name: 'fires for missed turns while usage is still read',
      series: [...needed('usage', 50, 0), ...needed('turns', 2, 1.5)],
      firing: { 10: ['warning'] },
    },
    { name: 'is silent while most usage is read', series: needed('usage', 10, 4), silentUntil: 30 },
    { name: 'is silent for the odd missed record', series: needed('usage', 0.2, 0.2), silentUntil: 30 },
    {
      name: 'is silent for some unknown records in a busy source',
      series: perMinute({ lines: 100, bad_lines: 1, unknown_records: 10 }),
      silentUntil: 30,
    },
    {
      name: 'is silent for the odd unknown record in a quiet source',
      series: perMinute({ lines: 0.2, unknown_records: 0.2 }),
      silentUntil: 30,
    },
    {
      name: 'is silent for a probe that fails now and then',
      series: [series('agent_exporter_probe_success', (m) => m % 5 >= 4)],
      silentUntil: 30,
    },
  ],
};
