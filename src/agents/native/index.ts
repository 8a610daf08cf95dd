import type { ZodObject, ZodType } from 'zod';
import type { DecodedEvent } from '../../events/event.ts';
import type * as Vocabulary from '../../events/vocabulary.ts';
import { type Agent, BadRecord, type Channel } from '../agent.ts';
import type { JsonObject } from '../json.ts';
import { loadVocabulary } from '../load-vocabulary.ts';

let loaded: { eventSchema: typeof Vocabulary.eventSchema; types: ReadonlySet<unknown> } | undefined;

function vocabulary(): NonNullable<typeof loaded> {
  if (loaded) return loaded;
  const { eventSchema } = loadVocabulary();
  loaded = { eventSchema, types: new Set(eventSchema.options.map((option) => option.shape.type.value)) };
  return loaded;
}

/** Many JSON writers spell "absent" as null or as an empty string. */
function withoutBlanks(record: JsonObject): JsonObject {
  return Object.fromEntries(Object.entries(record).filter(([, value]) => value !== null && value !== ''));
}

const MAX_LAYOUTS = 200;
const byLayout = new Map<string, ZodType>();

/** The type's schema without the optional fields that this record lacks, since checking those costs the most. */
function schemaFor(record: JsonObject): ZodType {
  const { eventSchema } = vocabulary();
  const layout = `${record.type} ${Object.keys(record)}`;
  let schema = byLayout.get(layout);
  if (!schema && byLayout.size < MAX_LAYOUTS && layout.length < 500) {
    const whole = eventSchema.options.find((option) => option.shape.type.value === record.type) as ZodObject;
    const absent = Object.keys(whole.shape).filter(
      (key) => !(key in record) && whole.shape[key].def.type === 'optional',
    );
    schema = whole.omit(Object.fromEntries(absent.map((key) => [key, true])) as Record<never, true>);
    byLayout.set(layout, schema);
  }
  return schema ?? eventSchema;
}

function validate(record: JsonObject): DecodedEvent {
  const { eventSchema } = vocabulary();
  const asWritten = schemaFor(record).safeParse(record);
  if (asWritten.success) return asWritten.data as DecodedEvent;
  const result = eventSchema.safeParse(withoutBlanks(record));
  if (result.success) return result.data;
  const [issue] = result.error.issues;
  const field = String(issue?.path[0]);
  throw new BadRecord(`${record.type}: "${field}": ${record[field] == null ? 'missing' : issue?.message}`);
}

const events: Channel<null> = {
  name: 'events',
  recognises: (record) => record.session !== undefined && vocabulary().types.has(record.type),
  start: () => null,
  decode(record, _state, emit) {
    if (typeof record.type !== 'string') throw new BadRecord('"type": missing, or not a string');
    if (!vocabulary().types.has(record.type)) return false;
    const event = validate(record);
    // Writers number their events as they like, so an id need only be unique within its session.
    if (event.id !== undefined) event.id = `${event.session}\n${event.id}`;
    if (event.type === 'model_call' && event.alias !== undefined) event.alias = `${event.session}\n${event.alias}`;
    emit(event);
    return true;
  },
};

export const native: Agent = { name: 'native', channels: [events] };
