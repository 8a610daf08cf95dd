// One session's explanation from the agent's files alone, for now or for a past moment.
import { UserError } from '../../base/errors.ts';
import type { AgentEvent } from '../../events/event.ts';
import type { ExplainedSession, TimelineEntry } from '../../fold/explanation.ts';
import { fold, foldDue } from '../../fold/fold.ts';
import { labelValue } from '../../fold/labels.ts';
import type { Moment } from '../../fold/moment.ts';
import { review } from '../../fold/review.ts';
import { type Session, sessionKey } from '../../fold/session.ts';
import { FleetState } from '../../fold/state.ts';
import { timelineOf } from '../../fold/timeline.ts';
import { viewOf } from '../../fold/view.ts';
import { whyOf } from '../../fold/why.ts';
import { isDocument } from '../../ingest/files/read-file.ts';
import { oldestFirst } from '../../ingest/files/read-queue.ts';
import { newState } from '../new-state.ts';
import { DatabaseFile } from '../sources/databases.ts';
import { FileList, type ListedFile } from '../sources/files.ts';
import type { Batch, Take } from '../sources/source.ts';
import { offerSource } from '../whereabouts/source.ts';
import { TitleReader } from '../whereabouts/titles.ts';
import { recordOf } from '../whereabouts/whereabouts.ts';
import { OfflineFold } from './offline-fold.ts';
import { type Place, SessionFiles } from './session-files.ts';

export interface Question extends Place {
  /** The session's id, or its start. */
  start: string;
  agent?: string;
  now: number;
  /** A past moment to answer for. */
  at?: number;
  /** Throws unless exactly one of these is meant. */
  choose(sessions: Session[]): Session;
}

/** The batches that tell of sessions whose ids have that start, and of those that share their history. */
async function readBatches(question: Question): Promise<Batch[]> {
  const { start, agent, at, onUnreadable } = question;
  const batches: Batch[] = [];
  /** When each was first heard of, by id. */
  const found = new Map<string, { format?: string; since: number }>();
  const take = (batch: Batch): void => {
    const { decoded, place = '', writtenAt = 0 } = batch;
    // A registry is overwritten, so what it said at the time is lost.
    if (at !== undefined && writtenAt > at && isDocument(place, decoded.format) && !decoded.events.some(isWork)) return;
    const events = decoded.events.filter(
      ({ session, agent: own = decoded.format }) =>
        (agent ?? own) === own && (session.startsWith(start) || labelValue(session).startsWith(start)),
    );
    if (events.length > 0) batches.push({ ...batch, decoded: { ...decoded, events } });
    for (const { session, time = writtenAt } of events) {
      found.set(session, { format: decoded.format, since: Math.min(time, found.get(session)?.since ?? time) });
    }
  };
  const done = new Set<string>();
  const read = (files: ListedFile[], to: Take = take): Promise<void> => {
    const fresh = files.filter(({ path }) => !done.has(path));
    for (const { path } of fresh) done.add(path);
    return new FileList(fresh, { isFinal: false, onUnreadable, onProgress() {} }).read(to);
  };

  const files = new SessionFiles(question);
  await read(files.namedFor(start));
  for (const [path, format] of found.size === 0 ? files.databases() : []) {
    if ((agent ?? format) === format)
      await new DatabaseFile(path, format).read(take).catch((error) => onUnreadable(path, error));
  }
  if (found.size === 0) await read(files.mentioning(start));
  const id = found.size === 1 ? ([...found.keys()][0] as string) : start;
  const only = found.get(id);
  if (!only) return batches;
  const paths = new Set(batches.flatMap(({ place }) => place ?? []));
  // Another id with the same start may have had its file read, for its name, and its events dropped.
  for (const path of done) if (!paths.has(path)) done.delete(path);
  await read(files.sharingHistory([...paths], only.since), (batch) => void batches.push(batch));
  await read(files.mentioning(id, only.format, only.since));
  // As in a replay: registries first, and then the oldest file, which a shared history belongs to.
  const isRegistry = ({ place = '', decoded }: Batch): boolean => isDocument(place, decoded.format);
  const logs = batches.filter((batch) => !isRegistry(batch)).map((batch) => ({ path: batch.place ?? '', batch }));
  return [
    ...batches.filter(isRegistry),
    ...oldestFirst(logs, ({ batch }) => batch.writtenAt ?? 0).map(({ batch }) => batch),
  ];
}

/** A whole chat may be kept as one document too. */
const isWork = ({ type }: { type: string }): boolean => type === 'model_call' || type === 'turn_started';

function foldUpTo({ config }: Question, batches: Batch[], at?: number): FleetState {
  const state = newState(config);
  const folding = new OfflineFold(state, at);
  for (const batch of batches) folding.take(batch);
  folding.finish();
  return state;
}

/** Folds the events again in order of time, since a subagent's file holds what happened amid its parent's. */
function timelineFrom(folded: FleetState, batches: Batch[], { agent, id }: Session, moment: Moment): TimelineEntry[] {
  const state = new FleetState({ ...folded.settings, timelines: moment.limits });
  const events = batches
    .flatMap(({ decoded }) => decoded.events)
    .filter((event): event is AgentEvent => (event.time ?? Number.NaN) <= moment.now);
  for (const event of events.sort((a, b) => a.time - b.time)) fold(state, event, 0);
  foldDue(state, Number.POSITIVE_INFINITY);
  // The last point is the verdict that is explained.
  const key = sessionKey(agent, id);
  const session = folded.sessions.get(key) as Session;
  state.sessions.set(key, session);
  review(state, moment, { probes: () => ({}), keepAll: true });
  return timelineOf(state, key, session);
}

/** Undefined if no file tells of such a session. Throws `UserError` if it had not begun at that moment. */
export async function explainFromFiles(question: Question): Promise<ExplainedSession | undefined> {
  const { config, at, now } = question;
  const batches = await readBatches(question);
  // Folding dates the events that carry no time, and the two folds may date them differently.
  const whole = foldUpTo(question, structuredClone(batches));
  if (whole.sessions.size === 0) return undefined;
  const { agent, id, createdAt } = question.choose([...whole.sessions.values()]);

  const moment = { now: at ?? now, limits: config.status };
  const state = foldUpTo(question, batches, moment.now);
  const session = state.sessions.get(sessionKey(agent, id));
  if (!session) {
    const began = createdAt ? ` It began at ${new Date(createdAt).toISOString()}.` : '';
    throw new UserError(
      `Session ${labelValue(id)} had written nothing by ${new Date(moment.now).toISOString()}.${began}`,
    );
  }
  const timeline = timelineFrom(state, batches, session, moment);
  const blindness =
    at === undefined
      ? 'Could not tell whether its process lives: this is from its files alone'
      : 'Processes cannot be known for a past moment: this is from what its files held by then';
  const why = whyOf(session, {}, moment, { failedProbes: [], blindness });
  const view = viewOf(state, session, {}, moment, config.details);
  if (!config.details) return { ...view, why, timeline };
  for (const { decoded, place = '', isDatabase } of batches) {
    if (decoded.events.some((event) => event.session === id))
      offerSource(session, place, decoded.format ?? agent, isDatabase);
  }
  const titles = new TitleReader();
  // A title carries no time, so the latest may be from after that moment.
  if (at === undefined) await titles.read([session]);
  return { ...view, ...recordOf(view, session, titles), why, timeline };
}
