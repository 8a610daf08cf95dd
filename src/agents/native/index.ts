import type { ZodType } from 'zod';
import { dropCredentials } from '../../events/credentials.ts';
import type { DecodedEvent } from '../../events/event.ts';
import { shortHash } from '../../events/hash.ts';
import { schemaOfType } from '../../events/vocabulary.ts';
import { type Agent, BadRecord, type Channel } from '../kit/agent.ts';
import type { JsonObject } from '../kit/json.ts';

/** Many JSON writers spell "absent" as null or as an empty string. */
function withoutBlanks(record: JsonObject): JsonObject {
  return Object.fromEntries(Object.entries(record).filter(([, value]) => value !== null && value !== ''));
}

function validate(record: JsonObject, schema: ZodType): DecodedEvent {
  const asWritten = schema.safeParse(record);
  const result = asWritten.success ? asWritten : schema.safeParse(withoutBlanks(record));
  if (result.success) return result.data as DecodedEvent;
  const [issue] = result.error.issues;
  const field = String(issue?.path[0]);
  throw new BadRecord(`${record.type}: "${field}": ${record[field] == null ? 'missing' : issue?.message}`);
}

const events: Channel<null> = {
  name: 'events',
  recognises: (record) => record.session !== undefined && schemaOfType(record.type) !== undefined,
  start: () => null,
  // A script reports as much or as little as it likes.
  mayLack: ['usage', 'turns'],
  decode(record, _state, emit) {
    if (typeof record.type !== 'string') throw new BadRecord('"type": missing, or not a string');
    const schema = schemaOfType(record.type);
    if (!schema) return false;
    const event = validate(record, schema);
    // Writers number their events as they like, so an id need only be unique within its session.
    if (event.id !== undefined) event.id = `${event.session}\n${event.id}`;
    if (event.type === 'model_call' && event.alias !== undefined) event.alias = `${event.session}\n${event.alias}`;
    if (event.type === 'tool_started' && event.detail) event.input_hash ??= shortHash(event.detail);
    // A script may put a URL in any field.
    dropCredentials(event);
    emit(event);
    return true;
  },
};

export const native: Agent = {
  name: 'native',
  channels: [events],
  titles: {
    marker: '"title"',
    inRecord({ type, session, subagent, title }) {
      const isFact = (type === 'session_started' || type === 'session_info') && !subagent;
      return isFact && title ? { session: String(session), text: title } : undefined;
    },
  },
};
