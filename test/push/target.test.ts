import { expect, test } from 'vitest';
import { UserError } from '../../src/base/errors.ts';
import { pushTarget } from '../../src/server/push/target.ts';

const ELSEWHERE = { OTEL_EXPORTER_OTLP_ENDPOINT: 'http://127.0.0.1:4318/otlp/' };

function targetOf(variables, { push = true, isSimulated = false } = {}) {
  const said = [];
  const say = (message) => said.push(message);
  const env = { ...ELSEWHERE, ...variables };
  return { target: pushTarget({ config: { push }, env, isSimulated, log: { info: say, warn: say } }, 9464), said };
}

test.each([
  [{}, /^OTEL_EXPORTER_OTLP_ENDPOINT is set.*--push/],
  [{ OTEL_EXPORTER_OTLP_METRICS_ENDPOINT: 'nonsense', OTEL_EXPORTER_OTLP_PROTOCOL: 'grpc' }, /METRICS_ENDPOINT is set/],
  [{ OTEL_EXPORTER_OTLP_ENDPOINT: '' }, /^$/],
  [{ OTEL_EXPORTER_OTLP_ENDPOINT: 'http://127.0.0.1:9464' }, /^$/],
])('unasked, nothing is pushed and nothing is refused with %j', (variables, message) => {
  const { target, said } = targetOf(variables, { push: false });
  expect(target).toBeUndefined();
  expect(said.join()).toMatch(message);
});

test.each([
  ['OTEL_METRICS_EXPORTER', 'none'],
  ['OTEL_SDK_DISABLED', 'TRUE'],
])('%s=%s turns pushing off, and the log says so', (name, value) => {
  expect(targetOf({ [name]: value })).toEqual({ target: undefined, said: [expect.stringContaining(name)] });
});

test.each([
  ['OTEL_EXPORTER_OTLP_ENDPOINT', '', 'set'],
  ['OTEL_EXPORTER_OTLP_ENDPOINT', 'http://127.0.0.1:9464', "a receiver's URL"],
  ['OTEL_EXPORTER_OTLP_ENDPOINT', 'http://localhost:9464/', "a receiver's URL"],
  ['OTEL_EXPORTER_OTLP_ENDPOINT', 'http://[::1]:9464', "a receiver's URL"],
  ['OTEL_EXPORTER_OTLP_METRICS_ENDPOINT', 'user:secret@localhost:4318', 'an http'],
  ['OTEL_EXPORTER_OTLP_PROTOCOL', 'grpc', 'http/protobuf or http/json'],
  ['OTEL_EXPORTER_OTLP_HEADERS', 'Authorization: Bearer secret', 'NAME=VALUE'],
  ['OTEL_EXPORTER_OTLP_HEADERS', 'a=b,key=secret%', 'NAME=VALUE'],
  ['OTEL_EXPORTER_OTLP_COMPRESSION', 'zstd', 'gzip or none'],
  ['OTEL_EXPORTER_OTLP_METRICS_TIMEOUT', '0', 'a positive number'],
  ['OTEL_EXPORTER_OTLP_CERTIFICATE', 'missing.pem', 'a file'],
  ['OTEL_METRIC_EXPORT_INTERVAL', '30s', 'a positive number'],
])('%s=%s is an error that keeps the value to itself', (name, value, expected) => {
  const start = () => targetOf({ [name]: value });
  expect(start).toThrow(UserError);
  expect(start).toThrow(`${name} must be ${expected}`);
  expect(start).not.toThrow('secret');
});

test('the demo never pushes', () => {
  expect(targetOf({}, { isSimulated: true }).target).toBeUndefined();
});

test('a base path is kept, and usual headers are accepted', () => {
  const { target } = targetOf({ OTEL_EXPORTER_OTLP_HEADERS: 'Authorization=Basic YQ==, X-Scope-OrgID=a%2Cb,' });
  expect(target).toMatchObject({
    url: { pathname: '/otlp/v1/metrics' },
    protocol: 'http/protobuf',
    intervalMs: 15_000,
  });
});
