// Whether and where to push, by the standard variables. They are often exported for the agents' sake, so a value that
// is of no use here is logged, and never stops the collector.
import { hostname, networkInterfaces } from 'node:os';
import type { Runtime } from '../../config/runtime.ts';

const PROTOCOLS = ['http/protobuf', 'http/json'] as const;
/** Not the SDK's minute: one sample would then outlast the hold of `AgentStalled`. */
const INTERVAL_MS = 15_000;
const MAX_TIMER_MS = 2 ** 31 - 1;

export interface PushTarget {
  url: URL;
  protocol: (typeof PROTOCOLS)[number];
  intervalMs: number;
}

function isThisCollector(url: URL, port: number): boolean {
  if (Number(url.port || (url.protocol === 'https:' ? 443 : 80)) !== port) return false;
  const host = url.hostname.replace(/^\[|\]$/g, '');
  if (/^127(\.\d+){3}$/.test(host) || ['localhost', '::1', '0.0.0.0', '::'].includes(host)) return true;
  const interfaces = Object.values(networkInterfaces()).flat();
  return host === hostname().toLowerCase() || interfaces.some((each) => each?.address === host);
}

/** `port` is the one that this collector listens on. */
export function pushTarget({ env, log, isSimulated }: Runtime, port: number): PushTarget | undefined {
  const setting = (name: string): string => env[name]?.trim() ?? '';
  const variableFor = (option: string): string =>
    setting(`OTEL_EXPORTER_OTLP_METRICS_${option}`)
      ? `OTEL_EXPORTER_OTLP_METRICS_${option}`
      : `OTEL_EXPORTER_OTLP_${option}`;
  // The value is left out of the log, since a URL may hold a password.
  const refuse = (variable: string, expected: string): undefined =>
    void log.error(`Metrics are not pushed: ${variable} must be ${expected}`);

  const endpointVariable = variableFor('ENDPOINT');
  const endpoint = setting(endpointVariable);
  const exporters = (setting('OTEL_METRICS_EXPORTER') || 'otlp').toLowerCase().split(/\s*,\s*/);
  const isOff = isSimulated || setting('OTEL_SDK_DISABLED').toLowerCase() === 'true' || !exporters.includes('otlp');
  if (!endpoint || isOff) return undefined;

  if (!/^https?:\/\//i.test(endpoint) || !URL.canParse(endpoint)) {
    return refuse(endpointVariable, 'an http:// or https:// URL');
  }
  const url = new URL(endpoint);
  if (!endpointVariable.includes('METRICS')) url.pathname = url.pathname.replace(/\/?$/, '/v1/metrics');
  if (isThisCollector(url, port)) {
    return void log.info(`Metrics are not pushed: ${endpointVariable} is this collector`);
  }

  const protocolVariable = variableFor('PROTOCOL');
  const protocol = PROTOCOLS.find((each) => each === (setting(protocolVariable).toLowerCase() || 'http/protobuf'));
  if (!protocol) return refuse(protocolVariable, PROTOCOLS.join(' or '));

  const intervalMs = Number(setting('OTEL_METRIC_EXPORT_INTERVAL') || INTERVAL_MS);
  if (intervalMs >= 1 && intervalMs <= MAX_TIMER_MS) return { url, protocol, intervalMs };
  log.warn(`OTEL_METRIC_EXPORT_INTERVAL must be a positive number of milliseconds, so ${INTERVAL_MS} is used`);
  return { url, protocol, intervalMs: INTERVAL_MS };
}
