// The kinds of panel that the dashboards use, with their shared settings.
import * as bargauge from '@grafana/grafana-foundation-sdk/bargauge';
import * as common from '@grafana/grafana-foundation-sdk/common';
import type { ValueMapping } from '@grafana/grafana-foundation-sdk/dashboard';
import { DataqueryBuilder, PromQueryFormat, QueryEditorMode } from '@grafana/grafana-foundation-sdk/prometheus';
import * as statPanel from '@grafana/grafana-foundation-sdk/stat';
import * as statetimeline from '@grafana/grafana-foundation-sdk/statetimeline';
import type * as tablePanel from '@grafana/grafana-foundation-sdk/table';
import * as timeseries from '@grafana/grafana-foundation-sdk/timeseries';
import { AMOUNT, fixed, PLAIN, type Steps, thresholds } from './styles.ts';

export const DATASOURCE = { type: 'prometheus', uid: `\${datasource}` };

export type AnyPanel =
  | statPanel.PanelBuilder
  | bargauge.PanelBuilder
  | timeseries.PanelBuilder
  | statetimeline.PanelBuilder
  | tablePanel.PanelBuilder;

export interface PanelOptions {
  title: string;
  description: string;
  /** What the panel says when its queries return nothing. */
  empty: string;
  /** Columns out of 24, and grid rows. */
  size: [width: number, height: number];
  unit?: string;
}

type Query = [expression: string, legend?: string];

export const refId = (index: number): string => String.fromCharCode(65 + index);

export function targets(kind: 'instant' | 'range' | 'table', queries: Query[]): DataqueryBuilder[] {
  return queries.map(([expression, legend], index) => {
    const target = new DataqueryBuilder().refId(refId(index)).datasource(DATASOURCE).expr(expression);
    target.editorMode(QueryEditorMode.Code);
    if (legend) target.legendFormat(legend);
    target.format(kind === 'table' ? PromQueryFormat.Table : PromQueryFormat.TimeSeries);
    return kind === 'range' ? target.range() : target.instant();
  });
}

export function withOptions<Panel extends AnyPanel>(panel: Panel, options: PanelOptions): Panel {
  const { title, description, empty, size, unit } = options;
  panel.title(title).description(description).noValue(empty).datasource(DATASOURCE).span(size[0]).height(size[1]);
  if (unit) panel.unit(unit);
  if (unit === 'percentunit') panel.min(0).max(1);
  return panel;
}

const latest = (): common.ReduceDataOptionsBuilder => new common.ReduceDataOptionsBuilder().calcs(['lastNotNull']);

const legend = (): common.VizLegendOptionsBuilder =>
  new common.VizLegendOptionsBuilder()
    .showLegend(true)
    .displayMode(common.LegendDisplayMode.List)
    .placement(common.LegendPlacement.Bottom);

interface Figure extends PanelOptions {
  query: string;
  legend?: string;
  steps?: Steps;
}

type WithDefaults<Options, Key extends keyof Options> = Omit<Options, Key> & Partial<Options>;
type Stat = WithDefaults<Figure, 'empty' | 'size'>;

export function stat(figure: Stat): statPanel.PanelBuilder {
  return withOptions(new statPanel.PanelBuilder(), { empty: 'Unknown', size: [4, 4], ...figure })
    .targets(targets('instant', [[figure.query, figure.legend]]))
    .reduceOptions(latest())
    .graphMode(common.BigValueGraphMode.None)
    .textMode(figure.legend ? common.BigValueTextMode.ValueAndName : common.BigValueTextMode.Value)
    .thresholds(thresholds(figure.steps ?? [PLAIN]));
}

/** A stat with a coloured background, to be read at a glance. */
export const tile = (figure: Stat): statPanel.PanelBuilder =>
  stat(figure).colorMode(common.BigValueColorMode.BackgroundSolid);

export function bars(figure: Figure & { legend: string }): bargauge.PanelBuilder {
  return (
    withOptions(new bargauge.PanelBuilder(), figure)
      .targets(targets('instant', [[`sort_desc(${figure.query})`, figure.legend]]))
      .reduceOptions(latest())
      .orientation(common.VizOrientation.Horizontal)
      .displayMode(common.BarGaugeDisplayMode.Basic)
      .valueMode(common.BarGaugeValueMode.Text)
      // Grafana leaves the name off a lone bar unless it is set.
      .displayName(figure.legend.replace(/{{(\w+)}}/g, (_, label) => `\${__field.labels.${label}}`))
      .min(0)
      .thresholds(thresholds(figure.steps ?? [AMOUNT]))
  );
}

interface Graph extends PanelOptions {
  queries: Query[];
  isStacked?: boolean;
  /** Its points may stand alone, where a line would draw nothing. */
  isSparse?: boolean;
  /** The last query is a limit, and is drawn dashed. */
  hasLimit?: boolean;
  /** Draws a bar for each step, and makes the step at least this long. */
  barStep?: string;
}

export function graph(options: WithDefaults<Graph, 'size'>): timeseries.PanelBuilder {
  const { isStacked, isSparse, hasLimit, barStep, queries } = options;
  const stacking = isStacked ? common.StackingMode.Normal : common.StackingMode.None;
  const panel = withOptions(new timeseries.PanelBuilder(), { size: [12, 8], unit: 'short', ...options })
    .targets(targets('range', queries).map((target) => (barStep ? target.interval(barStep) : target)))
    .min(0)
    .fillOpacity(isStacked ? 40 : 8)
    .showPoints(isSparse ? common.VisibilityMode.Always : common.VisibilityMode.Never)
    .stacking(new common.StackingConfigBuilder().mode(stacking))
    .legend(legend())
    .tooltip(
      new common.VizTooltipOptionsBuilder().mode(common.TooltipDisplayMode.Multi).sort(common.SortOrder.Descending),
    );
  if (barStep) panel.drawStyle(common.GraphDrawStyle.Bars).fillOpacity(80);
  if (!hasLimit) return panel;
  return panel.overrideByQuery(refId(queries.length - 1), [
    { id: 'custom.lineStyle', value: { fill: 'dash', dash: [10, 10] } },
    { id: 'custom.fillOpacity', value: 0 },
  ]);
}

export function timeline(figure: Figure & { legend: string; mappings: ValueMapping[] }): statetimeline.PanelBuilder {
  const description = `${figure.description} A long range is sampled coarsely and can miss short states.`;
  return (
    withOptions(new statetimeline.PanelBuilder(), { ...figure, description })
      .targets(targets('range', [[figure.query, figure.legend]]))
      // With thresholds, Grafana ignores the mappings: https://github.com/grafana/grafana/issues/71804
      .colorScheme(fixed(PLAIN))
      .mappings(figure.mappings)
      .mergeValues(true)
      .spanNulls(false)
      .fillOpacity(90)
      .perPage(20)
      .legend(legend())
  );
}
