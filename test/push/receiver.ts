// An OTLP/HTTP receiver that names series as Prometheus documents:
// https://opentelemetry.io/docs/specs/otel/compatibility/prometheus_and_openmetrics/#otlp-metric-points-to-prometheus
import { once } from 'node:events';
import { createServer } from 'node:http';
import { buffer } from 'node:stream/consumers';
import { gunzipSync } from 'node:zlib';
import protobuf from 'protobufjs';
import { onTestFinished } from 'vitest';

const REQUEST = protobuf
  .parse(`syntax = "proto3";
    message Request { repeated ResourceMetrics resource_metrics = 1; }
    message ResourceMetrics { Resource resource = 1; repeated ScopeMetrics scope_metrics = 2; }
    message Resource { repeated Pair attributes = 1; }
    message Pair { string key = 1; Value value = 2; }
    message Value { string string_value = 1; }
    message ScopeMetrics { repeated Metric metrics = 2; }
    message Metric { string name = 1; string unit = 3; Numbers gauge = 5; Numbers sum = 7; Histogram histogram = 9; }
    message Numbers { repeated Point data_points = 1; int32 aggregation_temporality = 2; bool is_monotonic = 3; }
    message Point { repeated Pair attributes = 7; fixed64 start_time_unix_nano = 2; optional double as_double = 4; uint32 flags = 8; }
    message Histogram { repeated Buckets data_points = 1; int32 aggregation_temporality = 2; }
    message Buckets {
      repeated Pair attributes = 9; fixed64 count = 4; optional double sum = 5;
      repeated fixed64 bucket_counts = 6; repeated double explicit_bounds = 7;
    }`)
  .root.lookupType('Request');
const CUMULATIVE = 2;

const labelsOf = (pairs = []) =>
  Object.fromEntries(pairs.map(({ key, value }) => [key.replace(/\W/g, '_'), value.stringValue]));

function samplesOf({ name: given, unit, gauge, sum, histogram }) {
  const words = given.split(/[^a-zA-Z\d:]+/).concat(unit || []);
  const name = (sum?.isMonotonic ? [...words.filter((word) => word !== 'total'), 'total'] : words).join('_');
  if (!gauge && (sum ?? histogram).aggregationTemporality !== CUMULATIVE) return [];
  return (gauge ?? sum ?? histogram).dataPoints.flatMap((point) => {
    const labels = labelsOf(point.attributes);
    if (!histogram)
      return { name, labels, value: point.asDouble, start: point.startTimeUnixNano, isStale: point.flags === 1 };
    let below = 0;
    const buckets = point.bucketCounts.map((count, i) => {
      below += Number(count);
      return {
        name: `${name}_bucket`,
        labels: { ...labels, le: `${point.explicitBounds[i] ?? '+Inf'}` },
        value: below,
      };
    });
    return [
      ...buckets,
      { name: `${name}_sum`, labels, value: point.sum },
      { name: `${name}_count`, labels, value: Number(point.count) },
    ];
  });
}

function translated({ resourceMetrics }) {
  const target = labelsOf(resourceMetrics[0].resource.attributes);
  const all = resourceMetrics.flatMap((each) => each.scopeMetrics.flatMap((scope) => scope.metrics.flatMap(samplesOf)));
  const [samples, withdrawn] = [all.filter((sample) => !sample.isStale), all.filter((sample) => sample.isStale)];
  const find = (name, labels = {}) =>
    samples.find((s) => s.name === name && Object.entries(labels).every(([key, value]) => s.labels[key] === value));
  const value = (name, labels = {}) => find(name, labels)?.value;
  return { job: target.service_name, instance: target.service_instance_id, target, samples, withdrawn, find, value };
}

/** Answers with `status`, or never when that is 0. */
export async function startOtlpReceiver(status = 200) {
  const receiver = { status, url: '', pushes: [], answer: undefined as string | Buffer };
  const server = createServer(async (request, response) => {
    const { headers, url: path } = request;
    const sent = await buffer(request);
    const body = headers['content-encoding'] === 'gzip' ? gunzipSync(sent) : sent;
    const isJson = headers['content-type'] === 'application/json';
    const data = isJson ? JSON.parse(`${body}`) : REQUEST.toObject(REQUEST.decode(body), { longs: String });
    receiver.pushes.push({ status: receiver.status, path, headers, ...translated(data) });
    if (receiver.status) response.writeHead(receiver.status).end(receiver.answer ?? (isJson ? '{}' : ''));
  });
  await once(server.listen(0, '127.0.0.1'), 'listening');
  const close = () => void server.close().closeAllConnections();
  onTestFinished(close);
  receiver.url = `http://127.0.0.1:${server.address().port}`;
  return Object.assign(receiver, { close });
}
