// The fields of OTLP's messages that are read or written here, under their JSON names. Others are skipped.
// Field numbers: https://github.com/open-telemetry/opentelemetry-proto
import protobuf from 'protobufjs';
import { PastLimit } from '../agents/kit/agent.ts';
import type { JsonObject } from '../agents/kit/json.ts';
import { MAX_VALUES, tooManyValues } from './json/parse.ts';

const { root } = protobuf.parse(`
  syntax = "proto3";
  message Request { repeated ResourceLogs resourceLogs = 1; }
  message ResourceLogs { Resource resource = 1; repeated ScopeLogs scopeLogs = 2; }
  message Resource { repeated KeyValue attributes = 1; }
  message ScopeLogs { Scope scope = 1; repeated LogRecord logRecords = 2; }
  message Scope { string name = 1; }
  message LogRecord {
    fixed64 timeUnixNano = 1;
    repeated KeyValue attributes = 6;
    fixed64 observedTimeUnixNano = 11;
    string eventName = 12;
  }
  message KeyValue { string key = 1; AnyValue value = 2; }
  message AnyValue {
    oneof value { string stringValue = 1; bool boolValue = 2; int64 intValue = 3; double doubleValue = 4; }
  }
  message Response { PartialSuccess partialSuccess = 1; }
  message PartialSuccess { int64 rejectedLogRecords = 1; string errorMessage = 2; }
  message Status { int32 code = 1; string message = 2; }
`);

/** Two bytes can decode to an object, so they are counted first. A message is two values, as it is built twice. */
function countValues(type: protobuf.Type, reader: protobuf.Reader, end: number): number {
  let count = 2;
  while (reader.pos < end) {
    const tag = reader.uint32();
    const inner = type.fieldsById[tag >>> 3]?.resolve().resolvedType;
    if (inner instanceof protobuf.Type) {
      const length = reader.uint32();
      count += countValues(inner, reader, reader.pos + length);
    } else reader.skipType(tag & 7);
    if (count > MAX_VALUES) throw tooManyValues();
  }
  return count;
}

/** Gives the request in its JSON form, or undefined for bytes that are not one. Throws `PastLimit`. */
export function decodeRequest(body: Buffer): JsonObject | undefined {
  const type = root.lookupType('Request');
  try {
    countValues(type, protobuf.Reader.create(body), body.length);
    return type.toObject(type.decode(body), { longs: String });
  } catch (error) {
    if (error instanceof PastLimit) throw error;
    return undefined;
  }
}

export function encodeReply(name: 'Response' | 'Status', reply: JsonObject): Uint8Array<ArrayBuffer> {
  const type = root.lookupType(name);
  return new Uint8Array(type.encode(type.fromObject(reply)).finish());
}
