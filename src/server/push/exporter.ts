// The SDK's OTLP/HTTP exporter, which reads headers, compression, time-out and certificates from the process'
// environment by itself. It has no option to flag a point as stale or to learn that points were rejected, so its
// serializer is wrapped. Field numbers: https://github.com/open-telemetry/opentelemetry-proto
import type { PushMetricExporter, ResourceMetrics } from '@opentelemetry/sdk-metrics';
import protobuf from 'protobufjs/minimal.js';
import type { PushTarget } from './target.ts';

/** `FLAG_NO_RECORDED_VALUE`, which Prometheus and VictoriaMetrics store as a staleness marker. */
const NO_RECORDED_VALUE = 1;
/** From a request to a gauge's points: resource_metrics, scope_metrics, metrics, gauge and data_points. */
const PATH_TO_POINTS = [1, 2, 2, 5, 1];
const FLAGS_FIELD = 8;
const LENGTH_DELIMITED = 2;

export interface Push extends ResourceMetrics {
  /** Gauges whose points are to be sent as staleness markers. */
  withdrawn?: ResourceMetrics['scopeMetrics'];
}

interface Serializer {
  serializeRequest(data: Push): Uint8Array;
  deserializeResponse(body: Uint8Array): { partialSuccess?: { rejectedDataPoints?: number | string } };
}

function flagged(message: Uint8Array, [field, ...deeper]: number[]): Uint8Array {
  if (field === undefined) return Buffer.concat([message, Buffer.of(FLAGS_FIELD << 3, NO_RECORDED_VALUE)]);
  const [reader, writer] = [protobuf.Reader.create(message), protobuf.Writer.create()];
  while (reader.pos < reader.len) {
    // Every field that the SDK writes in the messages on this path is length-delimited.
    const tag = reader.uint32();
    const value = reader.bytes();
    writer.uint32(tag).bytes(tag === ((field << 3) | LENGTH_DELIMITED) ? flagged(value, deeper) : value);
  }
  return writer.finish();
}

/** Each makes one request of two, with the points of the second flagged. */
const JOIN: Record<PushTarget['protocol'], (live: Uint8Array, withdrawn: Uint8Array) => Uint8Array> = {
  // Messages that follow each other are read as one.
  'http/protobuf': (live, withdrawn) => Buffer.concat([live, flagged(withdrawn, PATH_TO_POINTS)]),
  'http/json': (live, withdrawn) => {
    const flag = (key: string, value: object[]): unknown =>
      key === 'dataPoints' ? value.map((point) => ({ ...point, flags: NO_RECORDED_VALUE })) : value;
    const request = JSON.parse(Buffer.from(live).toString());
    request.resourceMetrics.push(...JSON.parse(Buffer.from(withdrawn).toString(), flag).resourceMetrics);
    return Buffer.from(JSON.stringify(request));
  },
};

/** It exports a `Push`, and an answer that rejects some of the points is a failure. */
export async function otlpExporter({ url, protocol }: PushTarget): Promise<PushMetricExporter> {
  const { OTLPMetricExporter } = await (protocol === 'http/json'
    ? import('@opentelemetry/exporter-metrics-otlp-http')
    : import('@opentelemetry/exporter-metrics-otlp-proto'));
  const exporter = new OTLPMetricExporter({ url: url.href });
  const delegate = (exporter as unknown as { _delegate: { _serializer: Serializer } })._delegate;
  const sdk = delegate._serializer;
  let rejected = 0;
  delegate._serializer = {
    serializeRequest(data) {
      const live = sdk.serializeRequest(data);
      if (!data.withdrawn) return live;
      return JOIN[protocol](live, sdk.serializeRequest({ resource: data.resource, scopeMetrics: data.withdrawn }));
    },
    deserializeResponse(body) {
      const response = sdk.deserializeResponse(body);
      rejected = Number(response.partialSuccess?.rejectedDataPoints ?? 0);
      return response;
    },
  };
  return {
    export: (data, done) =>
      // The SDK calls this in the same step in which it reads the response.
      exporter.export(data, (result) => {
        const error = rejected > 0 ? new Error(`The receiver rejected ${rejected} of the points`) : result.error;
        rejected = 0;
        done({ ...result, error });
      }),
    forceFlush: () => exporter.forceFlush(),
    shutdown: () => exporter.shutdown(),
  };
}
