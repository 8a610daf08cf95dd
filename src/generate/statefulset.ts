// The central collector that jobs report to: its config, its StatefulSet and its Service.
import type { JsonObject } from '../agents/kit/json.ts';

/** The name of the image, the Secret and each object. */
export const NAME = 'agent-state-metrics';
export const PORT = 9464;
export const LABELS = { 'app.kubernetes.io/name': NAME, 'app.kubernetes.io/component': 'collector' };
export const CONFIG_FILE = 'collector.yml';

const CONFIG_FOLDER = '/etc/agent-state-metrics';
const TOKEN_FOLDER = '/var/run/secrets/agent-state-metrics';
const STATE_VOLUME = '/state';
/** The Dockerfile's user and group. */
const USER = 1000;

/** The keys that mean the same in a pod. The others name a host's files and addresses, or would let callers in. */
export const PORTABLE_KEYS = [
  'user',
  'teams',
  'status',
  'limits',
  'models',
  'refresh_prices',
  'details',
  'log_level',
  'allowed_hosts',
];

/** `given` is the user's config as they wrote it. */
export function collectorConfig(given: JsonObject): JsonObject {
  return {
    listen: `0.0.0.0:${PORT}`,
    state_dir: `${STATE_VOLUME}/collector`,
    discover: false,
    watch_processes: false,
    intermittent: false,
    // With `token_file`, loopback needs a token too. A service mesh's sidecar makes every caller look local.
    token_file: `${TOKEN_FOLDER}/admin`,
    tokens: ['scrape', 'report'].map((scope) => ({ file: `${TOKEN_FOLDER}/${scope}`, scopes: [scope] })),
    ...Object.fromEntries(Object.entries(given).filter(([key]) => PORTABLE_KEYS.includes(key))),
  };
}

const probe = (path: string, periodSeconds: number, failureThreshold: number): object => ({
  httpGet: { path, port: 'http' },
  periodSeconds,
  timeoutSeconds: 5,
  failureThreshold,
});

const CONTAINER = {
  name: 'collector',
  image: NAME,
  args: ['serve', '--config', `${CONFIG_FOLDER}/${CONFIG_FILE}`],
  // The volume of HOME is the one whose free space is reported.
  env: [{ name: 'HOME', value: STATE_VOLUME }],
  ports: [{ name: 'http', containerPort: PORT }],
  startupProbe: probe('/-/healthy', 5, 60),
  readinessProbe: probe('/-/ready', 5, 6),
  livenessProbe: probe('/-/healthy', 15, 6),
  // The limit is above the worst flood in docs/guarantees.md.
  resources: { requests: { cpu: '50m', memory: '192Mi' }, limits: { memory: '1Gi' } },
  securityContext: { allowPrivilegeEscalation: false, readOnlyRootFilesystem: true, capabilities: { drop: ['ALL'] } },
  volumeMounts: [
    { name: 'state', mountPath: STATE_VOLUME },
    { name: 'config', mountPath: CONFIG_FOLDER, readOnly: true },
    { name: 'tokens', mountPath: TOKEN_FOLDER, readOnly: true },
  ],
};

/** Unlike a Deployment, it starts no second pod while the first may still run, and deleting it keeps the volume. */
export const STATEFUL_SET = {
  apiVersion: 'apps/v1',
  kind: 'StatefulSet',
  metadata: { name: NAME, labels: LABELS },
  spec: {
    replicas: 1,
    serviceName: NAME,
    // The default policy never replaces a pod that is not ready, so a wrong image could not be corrected.
    podManagementPolicy: 'Parallel',
    selector: { matchLabels: LABELS },
    template: {
      metadata: { labels: LABELS },
      spec: {
        automountServiceAccountToken: false,
        enableServiceLinks: false,
        securityContext: {
          runAsNonRoot: true,
          runAsUser: USER,
          runAsGroup: USER,
          fsGroup: USER,
          // Otherwise each start would open the checkpoint to the group.
          fsGroupChangePolicy: 'OnRootMismatch',
          seccompProfile: { type: 'RuntimeDefault' },
        },
        containers: [CONTAINER],
        volumes: [
          { name: 'config', configMap: { name: NAME } },
          { name: 'tokens', secret: { secretName: NAME, defaultMode: 0o440 } },
        ],
      },
    },
    volumeClaimTemplates: [
      {
        metadata: { name: 'state' },
        spec: { accessModes: ['ReadWriteOnce'], resources: { requests: { storage: '2Gi' } } },
      },
    ],
  },
};

export const SERVICE = {
  apiVersion: 'v1',
  kind: 'Service',
  metadata: { name: NAME, labels: LABELS },
  spec: { selector: LABELS, ports: [{ name: 'http', port: PORT, targetPort: 'http' }] },
};
