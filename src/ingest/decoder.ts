// Lines to events: detects the format, lets it decline lines, and keeps a bad line from spoiling its neighbours.

import { AGENTS } from '../agents/index.ts';
import { type Agent, BadRecord, type Channel, type Origin, PastLimit } from '../agents/kit/agent.ts';
import type { Fields } from '../agents/kit/fields.ts';
import { asObject, type JsonObject } from '../agents/kit/json.ts';
import { HOLDS_NUL } from '../base/text.ts';
import type { DecodedEvent } from '../events/event.ts';
import type { Limit } from '../events/limits.ts';
import { Audit, type AuditState, type Needed } from './audit.ts';
import { BulkParser, parseJson, UNUSED_RECORD, type UnparsedLines } from './json/parse.ts';
import { type LineSink, MAX_LINE_BYTES, type Position } from './lines.ts';

/** What a stream turned out to be, and what its channel remembers. Saved in checkpoints. */
export interface Detected {
  format: string;
  channel: string;
  state: unknown;
  audit?: AuditState;
  /** The format was given, and the records have yet to bear it out. Until they do, each is parsed whole. */
  isUnproven?: boolean;
}

export interface Problem {
  line: number;
  offset: number;
  cause: string;
}

/** The result of decoding some lines. Plain data, so that it can cross threads. */
export interface Decoded {
  format?: string;
  events: DecodedEvent[];
  lines: number;
  badLines: number;
  unknownRecords: number;
  needed?: Needed;
  /** The bad lines that were past a limit. */
  limitHits?: Partial<Record<Limit, number>>;
  /** The first few of the bad lines. */
  problems: Problem[];
}

export const MAX_PROBLEMS = 100;
const LONG_LINE_BYTES = 8192;
const SSE_FIELD = /^(?::|(?:event|id|retry):)/;
const SSE_DATA = 'data:';
const OPEN_BRACE = 0x7b;

/** A hint for the usual ways in which a file of good records is not JSON lines. */
function adviceFor(json: Buffer): string {
  if (json[1] === 0) return `: it ${HOLDS_NUL}`;
  if (json.length === 1 && json.includes('[')) return ': an array starts here, and one object a line is expected';
  return json.includes('}\r{') ? ': lines end in a lone CR, and LF or CRLF is expected' : '';
}

export function nothingDecoded(): Decoded {
  return { events: [], lines: 0, badLines: 0, unknownRecords: 0, problems: [] };
}

function agentsOf(format: string | undefined): readonly Agent[] {
  return format === undefined ? AGENTS : AGENTS.filter((agent) => agent.name === format);
}

export function isDocumentPath(path: string, format: string | undefined): boolean {
  return agentsOf(format).some((agent) => agent.channels.some((channel) => channel.document?.test(path)));
}

export class RecordDecoder implements LineSink {
  detected?: Detected;
  private channel?: Channel;
  private decoded = nothingDecoded();
  private mustRedetect = false;
  private audit: Audit;
  private readonly bulk = new BulkParser();
  private readonly decodeRecord = (record: JsonObject, at: Position): void => this.decode(record, at);
  private readonly emit = (event: DecodedEvent): void => void this.decoded.events.push(event);

  /** `format` narrows detection to one agent. `detected` resumes an earlier reading, and is changed in place. */
  constructor(
    private readonly origin: Origin,
    private readonly format?: string,
    detected?: Detected,
  ) {
    const [agent] = agentsOf(detected?.format ?? format ?? '');
    const [only, second] = agent?.channels ?? [];
    this.channel = agent?.channels.find((channel) => channel.name === detected?.channel);
    if (detected && this.channel?.resume) detected.state = this.channel.resume(detected.state);
    if (detected) detected.audit ??= {};
    this.audit = this.auditOf(detected?.audit ?? {});
    if (this.channel) this.detected = detected;
    else if (agent && only && !second) this.adopt(agent, only);
  }

  /** Lets the next record choose another channel, for a stream that unrelated senders share. */
  redetect(): void {
    this.mustRedetect = true;
  }

  line(bytes: Buffer, at: Position): void {
    this.decodeAccepted();
    let json = bytes;
    if (bytes[0] !== OPEN_BRACE) {
      const start = bytes.toString('latin1', 0, 8);
      if (SSE_FIELD.test(start)) return;
      if (start.startsWith(SSE_DATA)) json = bytes.subarray(SSE_DATA.length);
      // An agent's captured output is plain text unless the run asked for JSON, so such lines are not bad ones.
      else if (!this.channel && this.format && this.origin.path?.endsWith('.log')) return;
    }
    this.decoded.lines++;
    let value: unknown;
    try {
      value = this.pickedForDetection(json) ?? parseJson(json, this.fields);
    } catch (error) {
      this.reject(at, (error as Error).message + adviceFor(json), error);
      return;
    }
    const isPidFile = typeof value === 'number' && isDocumentPath(this.origin.path ?? '', this.format);
    const record = isPidFile ? { value } : asObject(value);
    if (record) this.decode(record, at);
    else if (value !== UNUSED_RECORD) this.reject(at, 'not a JSON object');
  }

  /** Accepts a run of valid lines in one go, and decodes them when something needs their result. Others go to `line`. */
  plainLines(chunk: Buffer, start: number, at: Position): number {
    const { fields } = this;
    return fields ? start + this.bulk.accept(chunk.subarray(start), fields, at) : start;
  }

  /** Bytes of input that have been accepted but not decoded, and that take almost no memory meanwhile. */
  get compactedBytes(): number {
    return this.bulk.compactedBytes;
  }

  /** Takes out the lines that are accepted but not decoded, so that another thread can pass them to `resume`. */
  suspend(): UnparsedLines | undefined {
    return this.bulk.detach();
  }

  /** Carries on where another decoder was suspended, adding to its `decoded` in place. */
  resume(decoded: Decoded, unparsed: UnparsedLines): void {
    this.decoded = decoded;
    decoded.lines += BulkParser.parseDetached(unparsed, this.channel?.fields as Fields, this.decodeRecord);
  }

  tooLong(at: Position): void {
    this.broken(at, new PastLimit('line_length', `longer than the limit of ${MAX_LINE_BYTES / 2 ** 20} MB`));
  }

  /** Counts a line that could not even be read as a bad one. */
  broken(at: Position, fault: BadRecord): void {
    this.decodeAccepted();
    this.decoded.lines++;
    this.reject(at, fault.message, fault);
  }

  flush(): void {
    this.decodeAccepted();
    if (!this.channel?.flush) return;
    const { events } = this.decoded;
    const before = events.length;
    this.channel.flush(this.detected?.state, this.emit);
    this.audit.known(undefined, this.channel, events, before);
  }

  removed(): void {
    this.channel?.removed?.(this.detected?.state, this.emit);
  }

  /** Hands over what has been decoded since the last call. */
  take(): Decoded {
    this.decodeAccepted();
    const { decoded } = this;
    this.decoded = nothingDecoded();
    decoded.format = this.detected?.format ?? this.format;
    return decoded;
  }

  private get fields(): Fields | undefined {
    return this.mustRedetect || this.detected?.isUnproven ? undefined : this.channel?.fields;
  }

  /** Detection takes whole records. For a long first line, an agent's first channel is tried on its own fields. */
  private pickedForDetection(json: Buffer): JsonObject | undefined {
    if (this.channel || json.length < LONG_LINE_BYTES) return undefined;
    for (const {
      channels: [first],
    } of agentsOf(this.format)) {
      const record = first?.fields && asObject(parseJson(json, first.fields));
      if (record && this.ownerOf(record)?.[1] === first) return record;
    }
    return undefined;
  }

  private ownerOf(record: JsonObject): [Agent, Channel] | undefined {
    for (const agent of agentsOf(this.format)) {
      const channel = agent.channels.find((candidate) => candidate.recognises(record, this.origin));
      if (channel) return [agent, channel];
    }
    return undefined;
  }

  /** Keeps events in the order of their lines. */
  private decodeAccepted(): void {
    this.decoded.lines += this.bulk.parse(this.decodeRecord);
  }

  private decode(record: JsonObject, at: Position): void {
    const { decoded } = this;
    const before = decoded.events.length;
    try {
      if (!this.channel || this.mustRedetect) this.detect(record);
      const isKnown = this.channel?.decode(record, this.detected?.state, this.emit) ?? false;
      if (!isKnown) decoded.unknownRecords++;
      this.judge(record, isKnown, before);
    } catch (error) {
      decoded.events.length = before;
      const cause = error instanceof BadRecord ? error.message : `cannot be decoded (${(error as Error).name})`;
      this.reject(at, cause, error);
    }
  }

  private judge(record: JsonObject, isKnown: boolean, firstEvent: number): void {
    const { audit, channel, detected } = this;
    if (this.format !== undefined && (!detected || detected.isUnproven)) {
      const owner = AGENTS.find(({ channels }) => channels.some((each) => each.recognises(record, this.origin)));
      if (owner && owner.name !== this.format) {
        audit.foreign();
        return;
      }
      if (detected && isKnown && !audit.state.hasForeign) detected.isUnproven = undefined;
    }
    if (channel && isKnown) audit.known(record, channel, this.decoded.events, firstEvent);
    else audit.unknown(record, channel?.resemblesTurnEdge?.(record, detected?.state) ?? false);
  }

  private auditOf(state: AuditState): Audit {
    return new Audit(state, () => {
      this.decoded.needed ??= {};
      return this.decoded.needed;
    });
  }

  private detect(record: JsonObject): void {
    this.mustRedetect = false;
    if (this.channel?.recognises(record, this.origin)) return;
    const owner = this.ownerOf(record);
    if (owner) this.adopt(...owner);
  }

  private adopt(agent: Agent, channel: Channel): void {
    this.channel = channel;
    if (this.detected) this.audit = this.auditOf({});
    const { state: audit } = this.audit;
    this.detected = { format: agent.name, channel: channel.name, state: channel.start(this.origin), audit };
    if (this.format !== undefined) this.detected.isUnproven = true;
  }

  private reject({ line, offset }: Position, cause: string, error?: unknown): void {
    if (error instanceof PastLimit) {
      const hits = this.decoded.limitHits;
      this.decoded.limitHits = { ...hits, [error.limit]: (hits?.[error.limit] ?? 0) + 1 };
    }
    if (++this.decoded.badLines <= MAX_PROBLEMS) this.decoded.problems.push({ line: line + 1, offset, cause });
  }
}
