// The kustomize folder: `base/` is rewritten each time, and the kustomization above it is the user's.
import { posix } from 'node:path';
import type { JsonObject } from '../agents/kit/json.ts';
import type { AlertsConfig } from '../config/alerts.ts';
import { dashboardFiles } from './dashboards/index.ts';
import { prometheusRule, serviceMonitor } from './operator.ts';
import { EDITABLE, type GeneratedFile, yaml } from './output.ts';
import { CONFIG_FILE, collectorConfig, NAME, SERVICE, STATEFUL_SET } from './statefulset.ts';

const FIXED = '# Written by "agent-state-metrics generate". Change its config file or ../kustomization.yaml instead.\n';

const OVERLAY = `apiVersion: kustomize.config.k8s.io/v1beta1
kind: Kustomization
namespace: monitoring
resources: [base]
# No image is published. Build one from the project's Dockerfile, and name it here.
images:
  - name: ${NAME}
    newName: registry.example.com/${NAME}
    newTag: "1"
# What your Prometheus selects ServiceMonitors and rules by. For kube-prometheus-stack, that is its Helm release.
labels:
  - pairs: { release: kube-prometheus-stack }
`;

/** A ConfigMap each, and unindented: `kubectl apply` copies an object into an annotation of at most 256 KiB. */
function dashboards(config: AlertsConfig): (GeneratedFile & { name: string })[] {
  return dashboardFiles(config)
    .filter(({ path }) => path.endsWith('.json'))
    .map(({ path, content }) => {
      // The sidecar puts everyone's files in one folder, so the name must be ours alone.
      const name = `${NAME}-${posix.basename(path, '.json')}`;
      return { name, path: `dashboards/${name}.json`, content: `${JSON.stringify(JSON.parse(content))}\n` };
    });
}

/** `given` is the user's config as they wrote it. */
export function kubernetesFiles(config: AlertsConfig, given: JsonObject): GeneratedFile[] {
  const pages = dashboards(config);
  const resources = {
    'statefulset.yaml': STATEFUL_SET,
    'service.yaml': SERVICE,
    'servicemonitor.yaml': serviceMonitor(config),
    'prometheusrule.yaml': prometheusRule(config),
  };
  const kustomization = {
    apiVersion: 'kustomize.config.k8s.io/v1beta1',
    kind: 'Kustomization',
    resources: Object.keys(resources),
    labels: [{ pairs: { 'app.kubernetes.io/name': NAME } }],
    configMapGenerator: [
      // This one's name gains a hash of its content, so a new config restarts the pod.
      { name: NAME, files: [CONFIG_FILE] },
      ...pages.map(({ name, path }) => ({
        name,
        files: [path],
        options: { disableNameSuffixHash: true, labels: { grafana_dashboard: '1' } },
      })),
    ],
  };
  const documents = { 'kustomization.yaml': kustomization, ...resources };
  const base = [
    ...Object.entries(documents).map(([path, value]) => ({ path, content: FIXED + yaml(value, '1.1') })),
    { path: CONFIG_FILE, content: FIXED + yaml(collectorConfig(given)) },
    ...pages,
  ];
  return [
    { path: 'kustomization.yaml', content: EDITABLE + OVERLAY, isEditable: true },
    ...base.map(({ path, content }) => ({ path: `base/${path}`, content })),
  ];
}
