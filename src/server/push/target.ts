// Whether and where to push. The standard variables only say where: they are often exported for some other program,
// whose endpoint must not receive project names and session ids unasked.
import { readFileSync } from 'node:fs';
import { hostname, networkInterfaces } from 'node:os';
import { attempt, UserError } from '../../base/errors.ts';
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

type Check = [expected: string, accepts: (value: string) => boolean];

const MILLISECONDS: Check = [
  'a positive number of milliseconds',
  (ms) => Number(ms) >= 1 && Number(ms) <= MAX_TIMER_MS,
];
const FILE: Check = ['a file that can be read', (path) => attempt(() => readFileSync(path)) !== undefined];
const isHeader = (pair: string): boolean =>
  /^\s*(?:[\w!#$%&'*+.^`|~-]+\s*=\s*\S[^\r\n]*)?$/.test(attempt(() => decodeURIComponent(pair)) ?? '=');

/** By the end of the variable's name. The SDK reads most of these itself, and passes over a bad value in silence. */
const OPTIONS: Record<string, Check> = {
  ENDPOINT: ['an http:// or https:// URL', (url) => /^https?:\/\//i.test(url) && URL.canParse(url)],
  PROTOCOL: [PROTOCOLS.join(' or '), (name) => PROTOCOLS.some((each) => each === name.toLowerCase())],
  HEADERS: ['NAME=VALUE pairs, percent-encoded, with commas between', (list) => list.split(',').every(isHeader)],
  COMPRESSION: ['gzip or none', (name) => name === 'gzip' || name === 'none'],
  TIMEOUT: MILLISECONDS,
  CERTIFICATE: FILE,
  CLIENT_CERTIFICATE: FILE,
  CLIENT_KEY: FILE,
};

function isThisCollector(url: URL, port: number): boolean {
  if (Number(url.port || (url.protocol === 'https:' ? 443 : 80)) !== port) return false;
  const host = url.hostname.replace(/^\[|\]$/g, '');
  if (/^127(\.\d+){3}$/.test(host) || ['localhost', '::1', '0.0.0.0', '::'].includes(host)) return true;
  const interfaces = Object.values(networkInterfaces()).flat();
  return host === hostname().toLowerCase() || interfaces.some((each) => each?.address === host);
}

/** `port` is the one that this collector listens on. Throws `UserError` if pushing is asked for and cannot work. */
export function pushTarget({ config, env, log, isSimulated }: Runtime, port: number): PushTarget | undefined {
  if (isSimulated) return undefined;
  const setting = (name: string): string => env[name]?.trim() ?? '';
  const variableFor = (option: string): string =>
    setting(`OTEL_EXPORTER_OTLP_METRICS_${option}`)
      ? `OTEL_EXPORTER_OTLP_METRICS_${option}`
      : `OTEL_EXPORTER_OTLP_${option}`;
  const endpointVariable = variableFor('ENDPOINT');
  const endpoint = setting(endpointVariable);
  const isOurs = URL.canParse(endpoint) && isThisCollector(new URL(endpoint), port);

  if (!config.push) {
    if (!endpoint || isOurs) return undefined;
    return void log.info(`${endpointVariable} is set, but metrics are pushed only with --push or "push: true"`);
  }
  if (setting('OTEL_SDK_DISABLED').toLowerCase() === 'true') {
    return void log.warn('Metrics are not pushed: OTEL_SDK_DISABLED is true');
  }
  const exporters = (setting('OTEL_METRICS_EXPORTER') || 'otlp').toLowerCase().split(/\s*,\s*/);
  if (!exporters.includes('otlp'))
    return void log.warn('Metrics are not pushed: OTEL_METRICS_EXPORTER leaves out otlp');

  // The value is left out of the message, since a URL or a header may hold a password.
  const refusal = (variable: string, expected: string): UserError =>
    new UserError(`cannot push metrics: ${variable} must be ${expected}.`);
  const check = (variable: string, [expected, accepts]: Check): void => {
    if (setting(variable) && !accepts(setting(variable))) throw refusal(variable, expected);
  };
  if (!endpoint) throw refusal(endpointVariable, "set to the receiver's URL");
  if (isOurs) throw refusal(endpointVariable, "a receiver's URL, and not this collector's own");
  for (const [option, each] of Object.entries(OPTIONS)) check(variableFor(option), each);
  check('OTEL_METRIC_EXPORT_INTERVAL', MILLISECONDS);

  const url = new URL(endpoint);
  if (!endpointVariable.includes('METRICS')) url.pathname = url.pathname.replace(/\/?$/, '/v1/metrics');
  const protocol = setting(variableFor('PROTOCOL')).toLowerCase() === 'http/json' ? 'http/json' : 'http/protobuf';
  return { url, protocol, intervalMs: Number(setting('OTEL_METRIC_EXPORT_INTERVAL') || INTERVAL_MS) };
}
