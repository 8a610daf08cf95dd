// Who the pushes say that they are from.
import { detectResources, envDetector, type Resource, resourceFromAttributes } from '@opentelemetry/resources';
import { GAUGES, TOTALS } from '../../metrics/catalogue.ts';

const OUR_LABELS = new Set([...GAUGES, ...Object.values(TOTALS)].flatMap(({ labels }): readonly string[] => labels));

/**
 * Prometheus makes `job` and `instance` of the `service.*` attributes. VictoriaMetrics does not, and makes a label of
 * every attribute. So those two are sent as well, while an attribute that would clash with a series' own label is not.
 * Nor is the version, with which every series would begin anew at an upgrade.
 */
export function pushResource(instance: string, hasTeams: boolean): Resource {
  // `team` is a common attribute, and no series has that label until the config names teams.
  const clashes = (name: string): boolean => OUR_LABELS.has(name) && (hasTeams || name !== 'team');
  const ours = resourceFromAttributes({ 'service.name': 'agent-state-metrics', 'service.instance.id': instance });
  const { attributes } = ours.merge(detectResources({ detectors: [envDetector] }));
  return resourceFromAttributes({
    ...Object.fromEntries(Object.entries(attributes).filter(([name]) => !clashes(name))),
    job: [attributes['service.namespace'], attributes['service.name']].filter(Boolean).join('/'),
    instance: attributes['service.instance.id'],
  });
}
