// Alerts about one session.
import { span } from '../../base/duration.ts';
import type { AlertsConfig } from '../../config/alerts.ts';
import { PARK_RULES } from '../../fold/parks.ts';
import type { Cause } from '../../fold/status.ts';
import { lines, nested, SESSION, type Select, withOwner } from './promql.ts';
import {
  alert,
  heldOverRestart,
  OF_USER,
  page,
  type Rule,
  type RuleGroup,
  THE_SESSION,
  withStableLabels,
} from './rule.ts';

const ELAPSED = '{{ $value | humanizeDuration }}';

/** Matches the parks that wait between turns, and so say nothing about a turn that is open. */
export const BETWEEN_TURNS = `kind=~"${Object.entries(PARK_RULES)
  .filter(([, rule]) => !rule.excusesSilence)
  .map(([kind]) => kind)
  .join('|')}"`;

/** A template pipeline for the series of `metric` that the alert's session has, by default at 1. */
function ofSession(metric: string, filter = ' == 1'): string {
  return `printf "${metric}{instance=%q,agent=%q,session=%q}${filter}" $labels.instance $labels.agent $labels.session | query`;
}

/** A template that prints `text` with `LABEL` replaced by that label of the session's `metric`, if it has one. */
function lookUp(metric: string, label: string, text: string): string {
  return `{{ with ${ofSession(metric)} }}${text.replace('LABEL', `{{ . | first | label "${label}" }}`)}{{ end }}`;
}

/** It comes last, so that no full stop is taken for part of the address. */
const JOB_LINK = lookUp('agent_session_link_info', 'url', ' Job: LABEL');

/** A template that prints the text for the session's cause, or else `otherwise`. */
function byCause(texts: Partial<Record<Cause, string>>, otherwise = ''): string {
  const read = `{{ $cause := "" }}{{ with ${ofSession('agent_session_cause_info')} }}{{ $cause = . | first | label "cause" }}{{ end }}`;
  const branches = Object.entries(texts).map(([cause, text]) => `if eq $cause "${cause}" }}${text}`);
  return `${read}{{ ${branches.join('{{ else ')}{{ else }}${otherwise}{{ end }}`;
}

/** The sessions in a status, valued at when it began. */
function statusSince(select: Select, status: string): string {
  const inStatus = `max without (status) (${select('agent_session_status', `status="${status}"`)} == 1)`;
  return lines(
    inStatus,
    `  * on (${SESSION}) group_left ()`,
    `  max by (${SESSION}) (${select('agent_session_status_since_timestamp_seconds')})`,
    `or ${inStatus} * time()`,
  );
}

const elapsedSince = (series: string): string => `round(time() - ${series})`;

function stalled(config: AlertsConfig, select: Select): Rule[] {
  const { for: hold, critical_after, critical_modes } = config.stalled;
  const feeds = { alert: 'AgentStalled', on: SESSION };
  const since = heldOverRestart(config, 'session:agent_stalled:since', feeds, statusSince(select, 'stalled'));
  const stall = withStableLabels(select, since.record);
  // The reason is looked up for the text only. As a label, each change of it would restart the timer.
  const reason = lookUp('agent_session_stall_info', 'reason', ' (LABEL)');
  const cause = byCause({
    usage_limit: ' Its usage limit has reset, and nobody is there to resume it.',
    queued_notice: ' A notice that should have woken it was never delivered.',
    job_timed_out: ' Its job timed out, or was cancelled.',
    job_vanished: ' Its job stopped reporting with no exit: it timed out, or its runner is gone or cut off.',
  });
  const exitCode = `{{ with ${ofSession('agent_session_exit_code', '')} }} Exit code: {{ . | first | value | printf "%.0f" }}.{{ end }}`;
  const inferred = `{{ if ${ofSession('agent_session_status_inferred')} }} This is inferred: nothing marked the end of its turn.{{ end }}`;
  const text = {
    name: 'AgentStalled',
    isOfSession: true,
    summary: 'A coding agent is stalled.',
    description: `${THE_SESSION} has been stalled${reason} for ${ELAPSED}.${cause}${exitCode}${inferred}${JOB_LINK}`,
  };
  const warning = page(config, { ...text, severity: 'warning', expr: elapsedSince(select(stall.record)), hold });
  if (critical_modes.length === 0) return [since, stall, warning];

  const modes = `mode=~"${critical_modes.join('|')}"`;
  // A loop escalates as a hang does: nobody is watching a headless session, and each attempt costs money.
  const urgent = heldOverRestart(
    config,
    'session:agent_stalled_urgently:since',
    feeds,
    lines(
      select(stall.record),
      `and on (${SESSION}) ${select('agent_session_status', 'status="stalled"', modes)}`,
      `unless on (${SESSION}) ${select('agent_session_stall_info', 'reason=~"failed|unfinished_pr"')} == 1`,
    ),
  );
  const expr = elapsedSince(select(urgent.record));
  const critical = page(config, { ...text, severity: 'critical', expr, hold: hold + critical_after });
  // The warning is first so that it also resolves first, while the critical alert still mutes it.
  return [since, stall, urgent, warning, critical];
}

function needsInput(config: AlertsConfig, select: Select): Rule[] {
  const since = heldOverRestart(
    config,
    'session:agent_needs_input:since',
    { alert: 'AgentNeedsInput', on: SESSION },
    statusSince(select, 'needs_input'),
  );
  const wait = withStableLabels(select, since.record);
  const awaited = byCause(
    {
      unseen_prompt:
        'for a permission, probably. This is inferred: a tool is open and silent, and a prompt would not show. The tool may have frozen instead.',
      suspended: 'to be brought back with fg: it was suspended in its terminal with work open.',
      usage_limit: 'to be resumed, now that its usage limit has reset.',
    },
    'for an answer or a permission.',
  );
  return [
    since,
    wait,
    page(config, {
      name: 'AgentNeedsInput',
      isOfSession: true,
      severity: 'warning',
      expr: elapsedSince(select(wait.record)),
      hold: config.needs_input.for,
      summary: 'A coding agent is waiting for a person.',
      description: `${THE_SESSION} has waited ${ELAPSED} ${awaited}${JOB_LINK}`,
    }),
  ];
}

function noProgress(config: AlertsConfig, select: Select): Rule[] {
  const { after, park_within, for: hold } = config.no_progress;
  const progress = select('agent_session_progress_timestamp_seconds');
  const overdue = `max by (${SESSION}) (${progress} < time() - ${after / 1000})`;
  const afterProgress = (moment: string): string => `${moment} - on (${SESSION}) group_left () ${overdue}`;
  const parkStart = 'agent_session_park_start_timestamp_seconds';
  // A park between turns, such as tomorrow's cron job, must not excuse an open turn that keeps retrying.
  // A turn that has gone quiet is still excused, since a shorter park of its own may cover it.
  const isBusyDespitePark = nested(
    `${afterProgress(select('agent_session_last_event_timestamp_seconds'))} >= ${park_within / 1000}`,
    `and on (${SESSION}) ${select('agent_session_turn_open')} == 1`,
    `and on (${SESSION}) ${select(parkStart, BETWEEN_TURNS)}`,
  );
  const isCovered = nested(
    `${afterProgress(select(parkStart))} < ${park_within / 1000}`,
    `unless on (${SESSION}) ${isBusyDespitePark}`,
    // A tool that only a probe sees at work makes no events, so a background task would cover it for ever.
    `unless on (${SESSION}) ${select('agent_session_cause_info', 'cause=~"tool_printing|tool_computing"')} == 1`,
  );
  const working = `${select('agent_session_status', 'status="working"')} == 1`;
  const since = heldOverRestart(
    config,
    'session:agent_no_progress:since',
    { alert: 'AgentNoProgress', on: SESSION },
    lines(
      // The rare side comes first, since VictoriaMetrics turns a join's left side into a filter on its right.
      `max without (status) ${nested(overdue, `* on (${SESSION}) group_right () (${working})`)}`,
      `unless on (${SESSION}) ${isCovered}`,
    ),
  );
  const episode = withStableLabels(select, since.record);
  const cause = byCause(
    { tool_printing: 'its tool is still printing', tool_computing: 'its tool is still computing' },
    'no single wait explains it',
  );
  return [
    since,
    episode,
    page(config, {
      name: 'AgentNoProgress',
      isOfSession: true,
      severity: 'warning',
      expr: elapsedSince(select(episode.record)),
      hold,
      summary: 'A coding agent is busy but getting nowhere.',
      description: `${THE_SESSION} is working, but no model call has landed for ${ELAPSED} (the limit is ${span(after)}), and ${cause}.${JOB_LINK}`,
    }),
  ];
}

function contextNearlyFull(config: AlertsConfig, select: Select): Rule {
  const project = lookUp('agent_session_info', 'project', ' in LABEL');
  return alert(config, {
    name: 'AgentContextNearlyFull',
    isOfSession: true,
    severity: 'info',
    expr: withOwner(
      `${select('agent_session_context_ratio')} >= ${config.context_ratio}`,
      SESSION,
      `${select('agent_session_status')} == 1`,
    ),
    summary: "A coding agent's context window is nearly full.",
    description: `The {{ $labels.agent }} session {{ $labels.session }}${OF_USER}${project} on {{ $labels.instance }} has used {{ $value | humanizePercentage }} of its context window.${JOB_LINK}`,
  });
}

export const sessions: RuleGroup = [stalled, needsInput, noProgress, contextNearlyFull];
