// What `generate` builds the rules and the stack's config from. The collector itself reads none of it.
import * as z from 'zod';
import { budgets, timeZone } from './budgets.ts';
import { count, duration, httpUrl, positiveDuration, section } from './values.ts';

const MODES = ['headless', 'interactive', 'unknown'] as const;
const MATCHER = /\s*[a-zA-Z_]\w*\s*(?:=~|!~|!=|=)\s*"(?:[^"\\\n]|\\[\\"])*"\s*/.source;

const ratio = z.number({ error: 'expected a ratio above 0 and up to 1, such as 0.9.' }).gt(0).max(1);
const amount = z.number({ error: 'expected a number above zero.' }).positive();
const address = z
  .string({ error: 'expected HOST:PORT, such as devbox:9464.' })
  .regex(/^(?:[\w.-]+|\[[\da-fA-F:.]+\]):\d{1,5}$/);
const hold = (usual: string) => duration.prefault(usual).describe('How long that must last before the alert fires.');

const stalled = section({
  for: duration.prefault('1m').describe('How long a session is stalled before the warning.'),
  critical_after: duration.prefault('10m').describe('How much longer before it is critical.'),
  critical_modes: z
    .array(z.enum(MODES, { error: `expected one of: ${MODES.join(', ')}.` }), { error: 'expected a list of modes.' })
    .default(() => ['headless' as const])
    .describe('The modes of session that can become critical. Default: `[headless]`.'),
});

const noProgress = section({
  after: positiveDuration.prefault('1h').describe('How long a working session may go without progress.'),
  park_within: positiveDuration
    .prefault('15m')
    .describe('A park that began this soon after the last progress covers the time since.'),
  for: hold('15m'),
});

const fleetWedged = section({
  sessions: count.default(3).describe('The fewest headless sessions of one agent that make a wedged fleet.'),
  after: positiveDuration.prefault('15m').describe('How long each has made no progress, with no park or open tool.'),
  for: hold('5m'),
});

const spend = section({
  usd_per_hour: amount.default(100).describe("The most that one host's agents may spend, as a 5-minute rate."),
  for: hold('15m'),
});

const disk = section({
  free_gb: amount.default(20).describe('A volume is low with fewer free gigabytes (10⁹ bytes) than this.'),
  free_ratio: ratio.default(0.25).describe('It must also have less than this share free.'),
  for: hold('0s'),
});

const overloaded = section({
  load_per_cpu: amount.default(2).describe('A host is overloaded above this 1-minute load for each CPU.'),
  for: hold('15m'),
});

const quietAgain = section({
  load: amount.default(8).describe('A host is quiet under this 1-minute load.'),
  lookback: positiveDuration.prefault('1h').describe('How recently it must have been above that.'),
  for: hold('5m'),
});

const ciJobStuck = section({
  after: positiveDuration.prefault('15m').describe('How long a CI job may be queued with no runner.'),
  for: hold('1m'),
});

const blind = section({
  window: positiveDuration
    .prefault('15m')
    .describe("The span over which a source's lines, and unlisted sessions, are judged."),
  skipped_ratio: ratio
    .default(0.5)
    .describe(
      'An agent is not understood once this share of its lines is damaged, or of the records that we need is missed. Lines of unknown types are left out.',
    ),
  skipped_lines: count.default(20).describe('There must also be at least this many damaged lines.'),
  missed_records: count.default(5).describe('Or at least this many missed records of one kind.'),
  for: hold('5m'),
});

export const alerts = section({
  job: z
    .string({ error: 'expected a job name of letters, digits and _ . / -' })
    .regex(/^[\w./-]+$/)
    .default('agent-state-metrics')
    .describe('The Prometheus job that scrapes the collectors.'),
  selector: z
    .string({ error: 'expected label matchers without braces, such as env="prod",team=~"a|b".' })
    .regex(new RegExp(`^${MATCHER}(?:,${MATCHER})*$`))
    .optional()
    .describe('Label matchers that every series in the rules must meet, such as `env="prod"`.'),
  runbook_url: httpUrl
    .optional()
    .describe("The base of runbook links, before `/ALERT`. Default: `/runbooks` on the alert's own collector."),
  collector_url: httpUrl
    .optional()
    .describe(
      "Where a browser reaches an alert's collector, for links to sessions and runbooks. `{instance}` stands for that label. Default: `http://{instance}`.",
    ),
  grafana_url: httpUrl
    .default('http://127.0.0.1:3000')
    .describe("Where a browser reaches Grafana, for links to a session's dashboard."),
  targets: z
    .array(address, { error: 'expected a list, such as [devbox:9464].' })
    .default(() => ['127.0.0.1:9464'])
    .describe('The collectors to scrape. Default: `[127.0.0.1:9464]`.'),
  alertmanager: address.default('127.0.0.1:9093').describe('Where Prometheus sends alerts.'),
  scrape_interval: positiveDuration.prefault('15s').describe('How often Prometheus scrapes and evaluates the rules.'),
  group_wait: duration.prefault('30s').describe("How long Alertmanager gathers alerts for a group's first message."),
  group_interval: positiveDuration.prefault('1m').describe('The least time between messages about one group.'),
  repeat_interval: positiveDuration.prefault('12h').describe('How often an unchanged message is sent again.'),
  restart_grace: positiveDuration
    .prefault('5m')
    .describe('How long alerts and their timers outlast a collector that is down or catching up.'),
  stalled: stalled.prefault({}).describe('`AgentStalled`'),
  needs_input: section({ for: duration.prefault('5m').describe('How long a session may wait for a person.') })
    .prefault({})
    .describe('`AgentNeedsInput`'),
  no_progress: noProgress.prefault({}).describe('`AgentNoProgress`'),
  fleet_wedged: fleetWedged.prefault({}).describe('`AgentFleetWedged`'),
  context_ratio: ratio.default(0.9).describe('The share of a context window at which `AgentContextNearlyFull` fires.'),
  quota_ratio: ratio.default(0.9).describe('The share of a quota at which `AgentQuotaNearlyUsed` fires.'),
  spend: spend.prefault({}).describe('`AgentSpendHigh`'),
  budgets: budgets.describe('[Budgets](spend.md#budgets), each `{match: {LABEL: VALUE}, usd, period}`.'),
  budget_ratio: ratio.default(0.8).describe('The share of a budget at which `AgentBudgetNearlySpent` fires.'),
  budget_timezone: timeZone.default('UTC').describe("The zone in which a budget's day, week and month begin."),
  disk: disk.prefault({}).describe('`AgentHostDiskLow`'),
  overloaded: overloaded.prefault({}).describe('`AgentHostOverloaded`'),
  quiet_again: quietAgain.prefault({}).describe('`AgentHostQuietAgain`'),
  wake_ci_for: duration.prefault('1m').describe('How long CI must be stuck before `AgentWakeCiStuck` fires.'),
  ci_job_stuck: ciJobStuck.prefault({}).describe('`AgentCiJobStuck`'),
  ci_awaiting_approval: section({
    for: duration.prefault('1m').describe('How long a CI run may wait for a maintainer.'),
  })
    .prefault({})
    .describe('`AgentCiAwaitingApproval`'),
  down: section({ for: duration.prefault('2m').describe('How long scrapes of a collector may fail.') })
    .prefault({})
    .describe('`AgentExporterDown`'),
  silent: section({
    after: positiveDuration.prefault('2m').describe('How long a collector may go without a push.'),
    for: duration.prefault('1m').describe('How long that must hold, which gives a restarted receiver time to hear.'),
    forget_after: positiveDuration.prefault('1h').describe('How long after its last push a collector is forgotten.'),
  })
    .refine(({ after, for: hold, forget_after }) => forget_after > after + hold, {
      error: 'expected forget_after to be longer than after plus for, or the alert could never fire',
    })
    .prefault({})
    .describe('`AgentExporterSilent`'),
  blind: blind.prefault({}).describe('`AgentExporterBlind`'),
  reload_failed: section({ for: duration.prefault('10m').describe('How long a refused config may stay uncorrected.') })
    .prefault({})
    .describe('`AgentExporterReloadFailed`'),
});

export type AlertsConfig = z.output<typeof alerts>;
