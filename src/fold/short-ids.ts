// Ids that are short enough to read and type, and finding a session by any form of its id.
import { labelValue } from './labels.ts';

interface Named {
  id: string;
  agent: string;
}

const MAX_WHOLE = 20;
const SHORT = 8;
/** A UUID of version 7 starts with its time. Up to the millisecond, a later session's will not shorten alike. */
const TIME_FIRST = /^0[\da-f]{7}-[\da-f]{4}(?=-7)/i;
/** As in `ses_`: many ids share it, so it does not count towards the length. */
const KIND = /^[a-z]{2,7}_/;
const LOW_SURROGATE = /^[\udc00-\udfff]/u;

/** `neighbours` are the ids before and after it in sorted order, which share the longest start with it. */
function shortest(id: string, neighbours: (string | undefined)[]): string {
  if (id.length <= MAX_WHOLE) return id;
  let length = TIME_FIRST.exec(id)?.[0].length ?? SHORT + (KIND.exec(id)?.[0].length ?? 0);
  const isShared = (other?: string): boolean => other?.startsWith(id.slice(0, length)) === true;
  while (length < id.length && (neighbours.some(isShared) || LOW_SURROGATE.test(id.slice(length)))) length++;
  return id.slice(0, length);
}

/** Gives each view its `short_id`. Where two agents use one id, that starts with the agent, as in `codex:nightly`. */
export function withShortIds<View extends Named>(views: View[], listed: readonly Named[] = views): View[] {
  const uses = new Map<string, number>();
  for (const id of listed.map((session) => labelValue(session.id))) uses.set(id, (uses.get(id) ?? 0) + 1);
  const ids = [...uses.keys()].sort();
  const short = new Map(ids.map((id, index) => [id, shortest(id, [ids[index - 1], ids[index + 1]])]));
  return views.map((view) => {
    const prefix = (uses.get(view.id) ?? 0) > 1 ? `${view.agent}:` : '';
    return { ...view, short_id: prefix + (short.get(view.id) ?? view.id) };
  });
}

/**
 * The sessions that an id, a start of one or a `short_id` fits. A whole id wins over the longer ids that it begins.
 * Alerts show an id as a label, so that form counts too, and so does the "…" that ends a shortened one.
 */
export function sessionsNamed<Item extends Named>(sessions: readonly Item[], wanted: string): Item[] {
  const start = wanted.replace(/(?<=.)…$/, '');
  const forms = ({ id }: Item): string[] => [id, labelValue(id)];
  const withAgent = (session: Item): string[] => forms(session).map((id) => `${session.agent}:${id}`);
  const tests: ((session: Item) => boolean)[] = [
    (session) => forms(session).includes(wanted),
    (session) => forms(session).includes(start),
    (session) => withAgent(session).includes(start),
    (session) => forms(session).some((id) => id.startsWith(start)),
    (session) => start.length > session.agent.length + 1 && withAgent(session).some((id) => id.startsWith(start)),
  ];
  const test = tests.find((each) => sessions.some(each));
  return test ? sessions.filter(test) : [];
}
