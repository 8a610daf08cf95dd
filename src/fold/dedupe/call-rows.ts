// Which row of the id index a model call belongs to. Its `id` names a response, and its `alias` the request that got it.
// Gateways break both: some give many responses one id, and some give many requests one id.
import type { EventOf } from '../../events/event.ts';
import { type Hash, hash64 } from '../../events/hash.ts';
import { type Amounts, promptOf, sum } from './amounts.ts';
import type { IdIndex } from './id-index.ts';

type Call = EventOf<'model_call'>;

export interface CallRows {
  row?: number;
  /** Set where the request has a row apart from the response's: what has been counted of it, and its responses' sum. */
  request?: { counted: number; responses: number };
}

/** Added to a row's number in the index if the row is of one response to a known request, and not of a whole request. */
const OF_RESPONSE = 2 ** 31;

export function rowsOfCall(ids: IdIndex, call: Call, scope: Hash, owner: number): CallRows {
  const { id = call.alias, alias } = call;
  if (id === undefined) return {};
  const hash = hash64(id, scope);
  const byId = ids.get(hash);
  if (alias === undefined || alias === id) {
    if (call.instance !== undefined) return { row: rowOfInstance(ids, call, call.instance, scope, owner) };
    return { row: byId === undefined ? ids.rowOf(hash, owner) : byId % OF_RESPONSE };
  }

  const aliasHash = hash64(alias, scope);
  const byAlias = ids.get(aliasHash);
  if (byId === undefined && byAlias === undefined) {
    const row = ids.addRow(owner);
    ids.add(hash, row + OF_RESPONSE);
    ids.add(aliasHash, row + OF_RESPONSE);
    return { row };
  }
  const counted = byAlias === undefined ? undefined : byAlias % OF_RESPONSE;
  if (byId !== undefined && counted === byId % OF_RESPONSE) return { row: counted };

  const row = rowOfInstance(ids, call, alias, scope, owner);
  if (byAlias === undefined) ids.add(aliasHash, row + OF_RESPONSE);
  if (byAlias === undefined || counted === undefined || counted === row) return { row };
  const responsesHash = hash64(`responses\n${alias}`, scope);
  const isFirst = ids.get(responsesHash) === undefined;
  const responses = ids.rowOf(responsesHash, 0);
  if (isFirst && byAlias >= OF_RESPONSE) ids.raise(responses, ids.read(counted));
  return { row, request: { counted, responses } };
}

/**
 * A known id with a new instance or request is a copy if it has the first one's prompt, and else another call.
 * A job that runs again has the same prompt too, so an id with no serial number, such as `relay`, never joins two sessions.
 */
function rowOfInstance(ids: IdIndex, call: Call, instance: string, scope: Hash, owner: number): number {
  const hash = hash64(`${call.id}@${instance}`, scope);
  const known = ids.get(hash);
  if (known !== undefined) return known;
  const byId = ids.rowOf(hash64(`${call.id}`, scope), owner);
  const first = byId % OF_RESPONSE;
  const earlier = ids.read(first);
  // With no instance or request known for the first one, this may be it, with counts that are not yet final.
  const takenHash = hash64(`taken\n${call.id}`, scope);
  const isTaken = ids.get(takenHash) !== undefined;
  if (!isTaken) ids.add(takenHash, 0);
  const isOfOtherInstance = isTaken || (byId >= OF_RESPONSE && call.alias !== undefined);
  const hasOtherPrompt = promptOf(earlier) > 0 && !hasSamePrompt(call, earlier);
  const isOther = isOfOtherInstance && (hasOtherPrompt || (ids.owner(first) !== owner && !/[1-9]/.test(`${call.id}`)));
  const row = isOther ? ids.addRow(owner) : first;
  ids.add(hash, row);
  return row;
}

function hasSamePrompt({ input = 0, cache_read = 0, cache_write = 0 }: Call, earlier: Amounts): boolean {
  return input === earlier.input && cache_read === earlier.cache_read && cache_write === earlier.cache_write;
}

/** A request counts as the sum of its responses, or as a report of the whole of it, whichever is more. */
export function addToRequest(ids: IdIndex, request: NonNullable<CallRows['request']>, growth: Amounts): Amounts {
  const total = sum(ids.read(request.responses), growth);
  ids.raise(request.responses, total);
  return ids.raise(request.counted, total);
}
