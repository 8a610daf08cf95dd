// What the database's rows say of one reply: its call, its tools, and whether it starts or ends a turn. Events have the
// ids that the server's stream gives them, so a session that is seen through both counts once.
import type { Outcome } from '../../events/event.ts';
import { parseTime } from '../../events/time.ts';
import { BadRecord, type Emit } from '../kit/agent.ts';
import type { Reading, Row } from '../kit/database.ts';
import { pushBounded, type Scope } from '../kit/decoding.ts';
import { asName, asObject, asObjects, asText, type JsonObject } from '../kit/json.ts';
import { callOf, decodeTool, outcomeOfError } from './parts.ts';
import { createdAt } from './sessions.ts';

/** A reply that is not complete. */
export interface OpenReply {
  id: string;
  session: string;
  /** When the parts that have been read were last changed. Absent until the reply has been looked at. */
  readTo?: number;
  /** The model wrote it. A command that the user runs with `!` is a reply too, and never asks. */
  isModels?: boolean;
  /** The tool parts that wait for a person, or may soon prove to. */
  waits?: { part: string; isReported?: boolean }[];
}

interface Conversation {
  id: string;
  /** The latest reply. */
  reply: string;
  created: number;
  isComplete?: boolean;
  /** The latest turn's id. */
  turn: string;
  isBusy?: boolean;
}

export interface Following {
  /** The sessions at the top, the latest to reply last. */
  sessions: Conversation[];
}

export interface Step {
  reading: Reading;
  following: Following;
  dueAt?: number;
}

interface Findings {
  hasTools?: boolean;
  isRefused?: boolean;
  hasUsage?: boolean;
}

interface Context {
  step: Step;
  reply: OpenReply;
  scope: Scope;
  emit: Emit;
}

const MAX_SESSIONS = 200;
const MAX_DEPTH = 16;
/** Most of a database is tools' results and the model's text, which never need to leave the engine. */
const TRIMMED =
  "iif(json_valid(data), json_remove(data, '$.text', '$.url', '$.state.output', '$.state.attachments'), '')";
const PART_ROWS = `SELECT rowid, id, message_id, time_updated, ${TRIMMED} AS data FROM part`;
const PARTS = `SELECT rowid, id, time_updated, data FROM (${PART_ROWS}) WHERE message_id = ?`;
const SIGNS_OF_LIFE = /^(?:step-start|text|reasoning|retry)$/;
const NOT_NEEDED = /^(?:patch|snapshot|file|agent|subtask|compaction)$/;
const QUESTIONS = /^(?:question|plan_enter|plan_exit)$/;
const FILE_TOOLS = /^(?:read|write|edit|multiedit|patch|apply_patch|list|glob|grep|skill|todowrite)$/;
/** Permission requests are not stored. A command has `metadata` as soon as it runs, and a file tool is soon over. */
const ASKING_AFTER_MS = { command: 2000, file: 30_000 };
/** `run` gives its sessions this rule. */
const NO_QUESTIONS = /"permission":"question"[^}]*"action":"deny"/;
/** A refusal stops the turn, unless it comes with feedback. */
const REFUSED =
  /^(?:Error: )?The user (?:rejected permission to use this specific tool call\.|dismissed this question)$/;

export function dataOf(row: Row): JsonObject {
  let data: JsonObject | undefined;
  try {
    data = asObject(JSON.parse(String(row.data)));
  } catch {
    throw new BadRecord('data is not JSON');
  }
  if (data === undefined) throw new BadRecord('data is not an object');
  return data;
}

/** The session at the top, and the row of the one that was asked for. */
function lineageOf({ first }: Reading, id: string): { top: string; row?: Row } {
  const rowOf = (session: string): Row | undefined =>
    first('SELECT parent_id, directory, permission, time_created FROM session WHERE id = ?', session);
  const row = rowOf(id);
  let top = id;
  let parent = asName(row?.parent_id);
  for (let depth = 0; parent !== undefined && depth < MAX_DEPTH; depth++) {
    top = parent;
    parent = asName(rowOf(top)?.parent_id);
  }
  return { top, row };
}

/** How long a running tool part must stay as it is to be waiting for a person. Undefined if it shows no such thing. */
function waitAfterMs({ isModels }: OpenReply, tool: string, state: JsonObject | undefined): number | undefined {
  if (state?.status !== 'running') return undefined;
  if (QUESTIONS.test(tool)) return 0;
  if (state.metadata !== undefined || !isModels) return undefined;
  if (tool === 'bash' || tool === 'task') return ASKING_AFTER_MS.command;
  return FILE_TOOLS.test(tool) ? ASKING_AFTER_MS.file : undefined;
}

function noteWait({ step, reply, emit }: Context, part: JsonObject, scope: Scope): void {
  const request = String(part.id);
  const state = asObject(part.state);
  const afterMs = waitAfterMs(reply, asText(part.tool) ?? '', state);
  const wasReported = reply.waits?.some((wait) => wait.part === request && wait.isReported);
  reply.waits = reply.waits?.filter((wait) => wait.part !== request);
  if (afterMs === undefined) {
    if (wasReported) emit({ type: 'input_resolved', ...scope, request });
    return;
  }
  const dueAt = (scope.time ?? 0) + afterMs;
  const isReported = wasReported || afterMs === 0 || step.reading.now >= dueAt;
  reply.waits ??= [];
  pushBounded(reply.waits, { part: request, isReported });
  if (!isReported) step.dueAt = Math.min(dueAt, step.dueAt ?? dueAt);
  if (!isReported || wasReported) return;
  const input = asObject(state?.input);
  const detail = asText(asObjects(input?.questions)[0]?.question ?? input?.command ?? input?.filePath);
  const kind = afterMs === 0 ? 'question' : 'permission';
  emit({ type: 'input_requested', ...scope, request, kind, call: asName(part.callID), detail });
}

function noteTool(ctx: Context, part: JsonObject, scope: Scope): void {
  const state = asObject(part.state);
  const { start, end } = asObject(state?.time) ?? {};
  const tool = asText(part.tool) ?? '';
  // Of the tools that `noteWait` cannot judge, any may be held by a prompt.
  const mayAsk = !QUESTIONS.test(tool) && !FILE_TOOLS.test(tool) && tool !== 'bash' && tool !== 'task';
  // Pruning marks old results, which here may be read for the first time.
  decodeTool({ ...part, state: state && { ...state, time: undefined } }, scope, (event) => {
    if (event.type === 'tool_started') ctx.emit({ ...event, time: parseTime(start) ?? scope.time, may_ask: mayAsk });
    else ctx.emit({ ...event, time: parseTime(end) ?? scope.time });
  });
  noteWait(ctx, part, scope);
}

/** Reads the parts that have changed, or all once the reply is complete. */
function readParts(ctx: Context, info: JsonObject, isComplete: boolean): Findings {
  const { step, reply, emit } = ctx;
  const { readTo = 0 } = reply;
  const undecided = reply.waits?.some(({ isReported }) => !isReported);
  const found: Findings = {};
  const isSummary = info.summary === true;
  reply.readTo = readTo;
  // A row may change again within the millisecond in which it was read.
  const since = isComplete || undecided ? 0 : readTo;
  const rows = step.reading.rows(`${PARTS} AND time_updated >= ?`, reply.id, since);
  for (const row of rows.sort((a, b) => Number(a.rowid) - Number(b.rowid))) {
    const time = parseTime(row.time_updated) ?? 0;
    reply.readTo = Math.max(reply.readTo, time);
    step.reading.decode(time > readTo, row.rowid, () => {
      const part: JsonObject = { ...dataOf(row), id: row.id };
      const scope = { ...ctx.scope, time };
      const type = asText(part.type) ?? '';
      if (type === 'step-start') reply.isModels = true;
      if (type === 'tool') {
        const state = asObject(part.state);
        const isAbandoned = asObject(state?.metadata)?.interrupted === true;
        found.hasTools ||= !asObject(part.metadata)?.providerExecuted && !isAbandoned;
        found.isRefused ||= REFUSED.test(asText(state?.error) ?? '');
        noteTool(ctx, part, scope);
      } else if (type === 'step-finish') {
        const call = callOf(part, scope);
        found.hasUsage ||= asObject(part.tokens)?.output !== undefined;
        emit({ ...call, model: asName(info.modelID), role: isSummary ? 'auxiliary' : undefined });
        if (isSummary && !info.error) emit({ type: 'compaction', ...scope, id: call.id });
      } else if (SIGNS_OF_LIFE.test(type)) {
        if (time > readTo) emit({ type: 'heartbeat', ...scope });
      } else {
        return NOT_NEEDED.test(type);
      }
      return true;
    });
  }
  return found;
}

/** Whether OpenCode goes on after a reply that asks for nothing more: to a queued prompt, or after a compaction. */
function hasMoreToDo({ step: { reading }, reply }: Context, info: JsonObject, completed: number): boolean {
  const prompt = asName(info.parentID) ?? '';
  if (info.summary === true && reading.rows(PARTS, prompt).some((row) => dataOf(row).auto === true)) return true;
  const since = 'time_created > (SELECT time_created FROM message WHERE id = ?) AND time_created < ?';
  const queued = `SELECT 1 FROM message WHERE session_id = ? AND ${since} AND id != ? AND data LIKE '%"role":"user"%'`;
  return reading.first(queued, reply.session, prompt, completed, reply.id) !== undefined;
}

/** A prompt alone starts no turn, since plug-ins add some that get no reply. */
function noteNewReply({ step, reply, scope, emit }: Context, info: JsonObject, created: number): void {
  const { sessions } = step.following;
  const known = sessions.find(({ id }) => id === reply.session);
  if (known && (known.reply === reply.id || created < known.created)) return;
  const prompt = asName(info.parentID) ?? reply.id;
  // A reply that was never completed shows that its process was killed.
  const goesOn = known?.isBusy && known.isComplete;
  const turn = goesOn ? known.turn : prompt === known?.turn ? reply.id : prompt;
  if (known) sessions.splice(sessions.indexOf(known), 1);
  if (sessions.length >= MAX_SESSIONS) {
    const idle = sessions.findIndex(({ isBusy }) => !isBusy);
    // Sessions that were killed stay busy for good, and must not crowd out all the others.
    sessions.splice(idle >= 0 && idle < MAX_SESSIONS / 2 ? idle : 0, 1);
  }
  sessions.push({ id: reply.session, reply: reply.id, created, turn, isBusy: true });
  emit(goesOn ? { type: 'heartbeat', ...scope } : { type: 'turn_started', ...scope, id: turn });
}

/** With no outcome, the turn is expected to go on. */
function noteEnd({ step, reply, scope, emit }: Context, time: number, outcome?: Outcome, prompt?: string): void {
  const known = step.following.sessions.find(({ id }) => id === reply.session);
  if (known?.reply !== reply.id) {
    // Messages that OpenCode took over from its older files are not in the order of their times.
    if (outcome && prompt !== undefined && prompt !== known?.turn)
      emit({ type: 'turn_ended', ...scope, time, id: prompt, outcome });
    return;
  }
  if (known.isComplete) return;
  known.isComplete = true;
  known.isBusy = outcome === undefined;
  // The next reply is written at once, so a turn that has none has stopped for a reason that the rows do not show.
  if (outcome === undefined) emit({ type: 'turn_may_be_over', ...scope, time });
  else emit({ type: 'turn_ended', ...scope, time: Math.max(time, known.created), id: known.turn, outcome });
}

/** `info` is absent if the message has been deleted. Returns whether the reply is still open. */
export function readReply(step: Step, reply: OpenReply, info: JsonObject | undefined): boolean {
  const { emit } = step.reading;
  const { top, row } = lineageOf(step.reading, reply.session);
  const created = createdAt(info);
  const scope = { session: top, subagent: top === reply.session ? undefined : reply.session, time: created };
  const ctx: Context = { step, reply, scope, emit };
  const isTop = scope.subagent === undefined;
  if (info === undefined) {
    if (isTop) noteEnd(ctx, reply.readTo ?? 0, 'interrupted');
    return false;
  }
  if (created === undefined) throw new BadRecord('time.created is missing or not a time');
  const began = parseTime(row?.time_created) ?? created;
  // A fork holds its origin's history under new ids, but with the old times.
  if (created < began) return false;

  if (reply.readTo === undefined) {
    const model = info.summary === true ? undefined : asName(info.modelID);
    const mode = NO_QUESTIONS.test(asText(row?.permission) ?? '') ? 'headless' : 'interactive';
    emit({ type: 'session_info', ...scope, time: began, cwd: asName(row?.directory), model, mode });
    if (isTop) noteNewReply(ctx, info, created);
    else emit({ type: 'heartbeat', ...scope });
  }
  const completed = parseTime(asObject(info.time)?.completed);
  const { hasTools, isRefused, hasUsage = false } = readParts(ctx, info, completed !== undefined);
  if (completed === undefined) return true;
  if (reply.isModels && info.finish && !info.error) step.reading.expect('usage', hasUsage);
  if (!isTop) return false;

  // Some providers say `stop` though they have called tools.
  const asksForMore = info.finish === 'tool-calls' || info.finish === 'unknown' || (hasTools && info.finish);
  const isOver = isRefused || !(asksForMore || hasMoreToDo(ctx, info, completed));
  const outcome = info.error ? outcomeOfError(info.error) : isOver ? 'completed' : undefined;
  noteEnd(ctx, completed, outcome, asName(info.parentID));
  return false;
}
