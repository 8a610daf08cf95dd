// Alerts about CI that no agent can get moving. They have no `instance`, so they fire once however many hosts watch.
import { span } from '../../base/duration.ts';
import type { AlertsConfig } from '../../config/alerts.ts';
import { unlessAway } from './intermittent.ts';
import { lines, nested, type Select } from './promql.ts';
import { alert, anyHostOf, heldOverRestart, type Rule, type RuleGroup } from './rule.ts';

const THE_RUN = 'run {{ $labels.run }} of {{ $labels.repo }}';

function jobStuck(config: AlertsConfig, select: Select): Rule[] {
  const { after, for: hold } = config.ci_job_stuck;
  const queued = select('agent_ci_job_queued_timestamp_seconds', 'state="queued"');
  // The wait is measured up to the last good poll, so an outage neither lengthens nor ends it.
  const waited = heldOverRestart(
    config,
    'instance_job_id:agent_ci_job_queued:seconds',
    { alert: 'AgentCiJobStuck', on: 'repo, job_id' },
    lines(`${select('agent_ci_job_seen_timestamp_seconds')} - ${queued}`, `or time() - ${queued}`),
  );
  return [
    waited,
    alert(config, {
      name: 'AgentCiJobStuck',
      severity: 'warning',
      expr: `max by (repo, run, job_id, job_name) ${nested(unlessAway(config, select(waited.record)))} >= ${after / 1000}`,
      hold,
      host: anyHostOf(waited.record, 'repo', 'run'),
      summary: 'A CI job has no runner.',
      description: `The job {{ $labels.job_name }} in ${THE_RUN} has been queued with no runner for {{ $value | humanizeDuration }}.`,
    }),
  ];
}

function awaitingApproval(config: AlertsConfig, select: Select): Rule[] {
  const hold = config.ci_awaiting_approval.for;
  const record = 'instance_run:agent_ci_run_awaiting_approval:present';
  return [
    heldOverRestart(
      config,
      record,
      { alert: 'AgentCiAwaitingApproval', on: 'repo, run' },
      `${select('agent_ci_run_awaiting_approval')} == 1`,
    ),
    alert(config, {
      name: 'AgentCiAwaitingApproval',
      severity: 'warning',
      expr: `max by (repo, run) ${nested(unlessAway(config, select(record)))}`,
      hold,
      host: anyHostOf(record, 'repo', 'run'),
      summary: 'A CI run waits for a maintainer.',
      description: `No job in ${THE_RUN} will start until a maintainer approves it. It has been held for at least ${span(hold)}.`,
    }),
  ];
}

export const ci: RuleGroup = [jobStuck, awaitingApproval];
