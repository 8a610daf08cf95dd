// Does anything need me?
import { DashboardLinkBuilder } from '@grafana/grafana-foundation-sdk/dashboard';
import { STATUSES, type Status } from '../../fold/session.ts';
import { STATUS_LOOKS } from '../../wall/appearance.ts';
import { collectorsTile, OWNER_AND_PLACE, type Page, sessionLink } from './layout.ts';
import { type AnyPanel, graph, tile, timeline } from './panels.ts';
import {
  chosenOrAbsent,
  FILTERS,
  orZero,
  perMinute,
  perSecond,
  ratio,
  type Scope,
  statusCodes,
  UNFILTERED,
} from './queries.ts';
import { adviceTable, allSessionsTable, parksTable } from './session-tables.ts';
import { BAD, PLAIN, STATUS_BY_CODE, valueMappings, WARNING, whenAbsent } from './styles.ts';
import { table } from './table.ts';

const MEANINGS: Record<Status, string> = {
  needs_input: 'Sessions with an unanswered question or permission, or a usage limit that has reset.',
  stalled: 'Sessions that hung, loop, died, failed, never booted, missed a wake or left a pull request unfinished.',
  ready: 'Sessions whose pull request is ready for a person.',
  working: 'Sessions in a turn, or waiting on purpose.',
  idle: 'Sessions with nothing to do and nothing owed.',
};

const UNLIT = 'transparent';

function statusTile(scope: Scope, status: Status): AnyPanel {
  const { title, colour } = STATUS_LOOKS[status];
  const sum = (metric: string): string => `sum(${scope.project(metric, `status="${status}"`)})`;
  return tile({
    title,
    description: `${MEANINGS[status]} Inferred ones count, and are marked below. Unknown, and not 0, while a chosen collector is not reporting.`,
    unit: 'short',
    // The first also counts sessions past the series limit. It has no project or owner, so it matches only "All".
    query: orZero(scope, `(${sum('agent_sessions')} or ${sum('agent_session_status')})`),
    steps: [UNLIT, [1, colour]],
  }).mappings([whenAbsent('Unknown', UNLIT)]);
}

function alertsTable(): AnyPanel {
  // Alerts about CI have no host, and those about a host have no agent.
  const matchers = [...FILTERS.map(chosenOrAbsent), 'alertname=~"Agent.+"'].join(', ');
  const firing = `ALERTS{${matchers}, alertstate="firing", severity!="none"}`;
  const active = `(time() - ALERTS_FOR_STATE{${matchers}}) and ignoring (alertstate) ${firing}`;
  const subject = `label_join(${active}, "about", " ", "mount", "repo", "job_name", "window", "cause", "probe", "budget")`;
  const rows = `label_replace(${subject}, "about", "$1", "about", " *(.*?) *")`;
  const severities = valueMappings([
    ['critical', 'Critical', BAD],
    ['warning', 'Warning', WARNING],
    ['info', 'Info', PLAIN],
  ]);
  return table({
    title: 'Firing alerts',
    description: 'What Prometheus fires, silenced or not. This panel alone needs the alert rules to be loaded.',
    empty: 'No alert is firing, or the rules are not loaded',
    size: [24, 6],
    rows,
    key: 'alertname',
    columns: [
      { title: 'Severity', label: 'severity', width: 110, mappings: severities, cell: 'color-text' },
      { title: 'Alert', label: 'alertname' },
      { title: 'Active for', query: rows, unit: 'dtdurations', width: 170 },
      { title: 'About', label: 'about' },
      ...OWNER_AND_PLACE,
    ],
    sort: { by: 'Active for', descending: true },
  });
}

export function fleet(scope: Scope): Page {
  const { agent, project } = scope;
  const link = sessionLink('series');
  const spans = agent('parked_spans_total');
  const attention = {
    title: 'Needs a person',
    description: 'Sessions that need input or are stalled, longest first. Click a session to open it.',
    empty: 'No collector reports a session that needs a person',
  };
  return {
    name: 'fleet',
    title: 'Fleet',
    description: 'Which coding agents need a person, and what the rest are doing.',
    from: 'now-1h',
    panels: [
      ...STATUSES.map((status) => statusTile(scope, status)),
      collectorsTile(scope),
      adviceTable(scope, { ...attention, size: [24, 8] }, project, 'status=~"needs_input|stalled"'),
      alertsTable(),
      timeline({
        title: 'Status timeline',
        description: 'One line a session. A gap means that it was not listed, or that its collector was down.',
        empty: 'No session in this range',
        size: [24, 11],
        query: statusCodes(scope, project),
        legend: '{{project}} · {{agent}} · {{session}}',
        mappings: STATUS_BY_CODE,
      }).dataLinks([new DashboardLinkBuilder(link.title).url(link.url)]),
      'Working, or waiting on purpose',
      graph({
        title: 'Model calls a minute',
        description: 'Responses that landed. A fall with no rise in parked spans beside it is worth a look.',
        empty: 'No calls reported',
        size: [6, 8],
        queries: [[perMinute(project('model_calls_total'), 'agent'), '{{agent}}']],
        isStacked: true,
      }),
      graph({
        title: 'Parked spans a minute',
        description: `Deliberate waits that began, woke, or ended with no wake. ${UNFILTERED}`,
        empty: 'No parks reported',
        size: [6, 8],
        queries: [
          [perMinute(spans), 'Begun'],
          [perMinute(agent('parked_spans_woken_total')), 'Woken'],
          [perMinute(agent('parked_spans_abandoned_total')), 'Abandoned'],
        ],
      }),
      graph({
        title: 'Mean deadline of new parks',
        description: `The time that a new park was allowed, not the time that it took. ${UNFILTERED}`,
        empty: 'No park began in this range',
        size: [6, 8],
        unit: 's',
        queries: [
          [ratio(perSecond(agent('parked_deadline_secs_total'), 'kind'), perSecond(spans, 'kind')), '{{kind}}'],
        ],
        isSparse: true,
      }),
      graph({
        title: 'Polls a minute',
        description: `The polls that woken waits used, counted when each woke. ${UNFILTERED}`,
        empty: 'No polls reported',
        size: [6, 8],
        queries: [[perMinute(agent('parked_polls_total'), 'kind'), '{{kind}}']],
      }),
      parksTable(scope),
      'Sessions',
      allSessionsTable(scope),
    ],
  };
}
