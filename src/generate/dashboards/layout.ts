// What every dashboard has: variables, links, layout and the collectors' state.

import {
  DashboardBuilder,
  DashboardCursorSync,
  DashboardLinkBuilder,
  DashboardLinkType,
  DatasourceVariableBuilder,
  QueryVariableBuilder,
  RowBuilder,
  VariableRefresh,
  VariableSort,
} from '@grafana/grafana-foundation-sdk/dashboard';
import { span } from '../../base/duration.ts';
import { selectorFor } from '../rules/promql.ts';
import { type AnyPanel, DATASOURCE, tile } from './panels.ts';
import { chosen, health, type Scope } from './queries.ts';
import { BAD, HEALTH_MAPPINGS, whenAbsent } from './styles.ts';
import type { Column, LabelColumn } from './table.ts';

const TAG = 'coding-agents';

export interface Page {
  /** Of the file, and the end of the uid. */
  name: string;
  title: string;
  description: string;
  from: string;
  /** Default: 30s. */
  refresh?: string;
  variables?: QueryVariableBuilder[];
  /** Laid out left to right. A string is the title of a row. */
  panels: (AnyPanel | string)[];
}

export function labelVariable(name: string, label: string, series: string): QueryVariableBuilder {
  return new QueryVariableBuilder(name)
    .label(label)
    .datasource(DATASOURCE)
    .query(`label_values(${series}, ${name})`)
    .refresh(VariableRefresh.OnTimeRangeChanged)
    .sort(VariableSort.AlphabeticalCaseInsensitiveAsc)
    .multi(true);
}

function filters({ config, host, agent }: Scope): QueryVariableBuilder[] {
  const select = selectorFor(config);
  const filter = (name: string, label: string, series: string, all = '.+'): QueryVariableBuilder =>
    labelVariable(name, label, series).includeAll(true).allValue(all).current({ text: 'All', value: '$__all' });
  const work = '__name__=~"agent_session_info|model_calls_total"';
  return [
    filter('job', 'Job', select('agent_exporter_build_info')),
    filter('instance', 'Instance', select('agent_exporter_build_info', chosen('job'))).description('The host.'),
    filter('agent', 'Agent', host('agent_sessions')),
    filter('project', 'Project', agent('', work), '.*'),
    filter('team', 'Team', agent('', work), '.*'),
    filter('user', 'User', agent('', work, chosen('team')), '.*'),
  ];
}

function linkTo(name: string, parameters: string[]): string {
  const carried = [`\${__url_time_range}`, `\${datasource:queryparam}`, `\${job:queryparam}`];
  return `/d/agents-${name}?${[...carried, ...parameters].join('&')}`;
}

const SESSION_COLUMNS = { instance: 'Host', agent: 'Agent', session: 'Session' };

/** Opens the session of a table's row, or of a series. */
export function sessionLink(from: 'row' | 'series'): { title: string; url: string } {
  const parameters = Object.entries(SESSION_COLUMNS).map(([label, column]) => {
    const source = from === 'row' ? `__data.fields.${column}` : `__field.labels.${label}`;
    return `var-${label}=\${${source}:percentencode}`;
  });
  return { title: 'Open this session', url: linkTo('session', parameters) };
}

export const HOST: Column = { title: SESSION_COLUMNS.instance, label: 'instance' };
export const AGENT: Column = { title: SESSION_COLUMNS.agent, label: 'agent', width: 110 };
export const PROJECT: LabelColumn = { title: 'Project', label: 'project' };
export const USER: LabelColumn = { title: 'User', label: 'user' };
export const TEAM: LabelColumn = { title: 'Team', label: 'team' };
export const LINKED_SESSION: Column = { title: SESSION_COLUMNS.session, label: 'session', link: sessionLink('row') };
/** Whose a row's session is and where it runs. */
export const OWNER_AND_PLACE: Column[] = [USER, TEAM, AGENT, HOST, LINKED_SESSION];

export function collectorsTile(scope: Scope): AnyPanel {
  const url = linkTo('hosts', [`\${instance:queryparam}`]);
  return tile({
    title: 'Collectors',
    description:
      'The worst state among the chosen collectors. Unless this says Up, the other panels may miss sessions.',
    empty: 'None found',
    query: `min(${health(scope)})`,
    steps: [BAD],
  })
    .mappings([...HEALTH_MAPPINGS, whenAbsent('None found', BAD)])
    .dataLinks([new DashboardLinkBuilder('See which').url(url)]);
}

export function dashboard(scope: Scope, page: Page): object {
  const builder = new DashboardBuilder(`Agents: ${page.title}`)
    .uid(`agents-${page.name}`)
    .description(page.description)
    .tags([TAG])
    .readonly()
    .time({ from: page.from, to: 'now' })
    .refresh(page.refresh ?? '30s')
    .tooltip(DashboardCursorSync.Crosshair)
    .variables([
      new DatasourceVariableBuilder('datasource').label('Data source').type('prometheus'),
      ...filters(scope),
      ...(page.variables ?? []),
    ]);
  // With this, `$__rate_interval` is right on any data source.
  const minInterval = span(scope.config.scrape_interval);
  page.panels.forEach((panel, index) => {
    if (typeof panel === 'string') builder.withRow(new RowBuilder(panel).id(index + 1));
    else builder.withPanel(panel.id(index + 1).interval(minInterval));
  });
  const siblings = new DashboardLinkBuilder('Agents')
    .type(DashboardLinkType.Dashboards)
    .tags([TAG])
    .includeVars(true)
    .keepTime(true);
  // The SDK gives every link the one placement that it knows, which is inside a menu. With none, links are buttons.
  const links = [{ ...siblings.build(), placement: undefined }];
  // Newer servers migrate 39 forward, and older ones accept it.
  return { ...builder.build(), links, schemaVersion: 39 };
}
