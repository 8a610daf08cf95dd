import type { DecodedEvent } from '../../events/event.ts';
import type { Limit } from '../../events/limits.ts';
import type { Database } from './database.ts';
import type { Fields } from './fields.ts';
import type { JsonObject } from './json.ts';

export type Emit = (event: DecodedEvent) => void;

/** Where records come from. */
export interface Origin {
  /** The file, with forward slashes. Absent for stdin and posted bodies. */
  path?: string;
  /** A session id for formats that carry none: stable for this file or stream, and different from any other's. */
  session: string;
}

/**
 * One wire format: a pure decoder from JSON records to events.
 *
 * `State` is saved with the file's offset, so it must be small plain JSON and hold none of the agent's text.
 * An event's `id` is compared across all of the agent's sessions and files. Give one to everything that moves a
 * counter where the format allows it, so that a copy or a second reading counts nothing.
 */
export interface Channel<State = unknown> {
  /** Saved in checkpoints: never rename one. */
  readonly name: string;
  /**
   * Makes this a channel of whole files at such paths: one JSON value each, read again whenever it is replaced.
   * A bare number, as in a pid file, is given as the record `{ value }`.
   */
  readonly document?: RegExp;
  /** Whether this record identifies the format. Asked of each record of a stream until some channel says yes. */
  recognises(record: JsonObject, origin: Origin): boolean;
  start(origin: Origin): State;
  /** Readies a saved state for use. */
  resume?(saved: State): State;
  /** All that `decode` reads of a record. The rest is then checked but never built, which is much faster. Keys are ASCII. */
  readonly fields?: Fields;
  /** Returns false for a record type that it has never heard of. Throws `BadRecord` for one that cannot be used. */
  decode(record: JsonObject, state: State, emit: Emit): boolean;
  /**
   * What a healthy stream may go without, so that its absence raises no alert: `usage` in its calls and completed turns,
   * or `turns` that both start and end. Default: it has both.
   */
  readonly mayLack?: readonly ('usage' | 'turns')[];
  /** Whether this record reports a call whose tokens are left for a later one. */
  defersUsage?(record: JsonObject): boolean;
  /** Whether a record of an unknown type has the fields of a turn's end or start. Only for a loss that no later record shows. */
  resemblesTurnEdge?(record: JsonObject, state: State): boolean;
  /** Emits what `decode` is holding back. Called when the input has paused or ended; it must end no session. */
  flush?(state: State, emit: Emit): void;
  /** The document was deleted. */
  removed?(state: State, emit: Emit): void;
}

export type Environment = Readonly<Record<string, string | undefined>>;

/** Where an agent keeps its files. */
export interface Discovery {
  /** The agent's own folders, given a user's home and environment. They need not exist. */
  homes(userHome: string, env: Environment): string[];
  /** How many of those Compose mounts. Default: the first. */
  readonly mountedHomes?: number;
  /** Where more homes may be, or may appear: globs below a user's home, one folder for each step. */
  readonly otherHomes?: readonly string[];
  /** What a file in one of those must match too, if `files` could match another program's. */
  readonly otherFiles?: RegExp;
  /** For an app that gives each task a home: globs of the app's folder, and of homes below it, and what to search. */
  readonly taskHomes?: {
    readonly apps: readonly string[];
    readonly homes: readonly string[];
    readonly folders: readonly string[];
  };
  /** Folders that take the place of the first of `folders`, for an agent that can keep its sessions outside its home. */
  movedFolders?(userHome: string, env: Environment): string[];
  /** A JSON file in each of `homes`, and its key that may name one more such folder. */
  readonly folderSetting?: { readonly file: string; readonly key: string };
  /** The subfolders of a home to search, at any depth. */
  readonly folders: readonly string[];
  /** Those of them that Compose leaves out, since they only name processes, which a container cannot see. */
  readonly hostFolders?: readonly string[];
  /** The files to read, by path below the home with forward slashes. Nothing else is opened but `folderSetting`'s and `Titles`'. */
  readonly files: RegExp;
}

/** The globs of the names that people give the home of a second account, such as `.NAME-work` and `.NAME2`. */
export function profilesOf(name: string): string[] {
  return [`.${name}[-_.0-9]*`, `.${name}-{profiles,accounts}/*`, `.config/${name}[-_.0-9]*`];
}

/** Where running tools' output lies, for an agent that keeps it in files. */
export interface ToolOutput {
  bases(env: Environment): string[];
  /** The steps from a base to the session's folder: each a name, or a pattern of names. */
  folder(session: string): (string | RegExp)[];
  /** The task that a file in that folder belongs to. A background task's is the id of its park. */
  taskOf(file: string): string | undefined;
}

/**
 * What one of an agent's processes is for.
 * - `interactive`: a person types into it.
 * - `headless`: it runs one prompt, and nobody can answer it.
 * - `server`: it does the work of sessions whose terminals belong to other processes.
 * - `helper`: the agent keeps it beside itself. It is neither a session nor a tool's command.
 */
export type ProcessRole = 'interactive' | 'headless' | 'server' | 'helper';

/**
 * How to recognise an agent's processes. A session whose events name no pid or lock file is paired with one of them by
 * its folder and the time that it began, and so is a session that a `server` holds, for its terminal.
 */
export interface ProcessMatcher {
  /** Undefined for another program's command line. */
  roleOf(command: readonly string[]): ProcessRole | undefined;
  /** For an agent whose files do not show its permission prompts, or their answers. */
  readonly prompts?: PromptSigns;
  /** The size of its smallest request to a model, for an agent whose system prompt and tools come to under 8 kB. */
  readonly minRequestBytes?: number;
}

export interface PromptSigns {
  /** What the title that it gives its terminal says of it. */
  stateOf(title: string): 'asking' | 'working' | 'idle' | undefined;
  /** Its title also asks for attention when a running command has gone quiet, which is no prompt. */
  readonly flagsQuietCommands?: boolean;
  /** Tools that start a process as soon as they are allowed to, where its events do not mark them `expects_prompt`. */
  readonly commandTools?: readonly string[];
  /** Whether it was started so that a call with no command is no sign of a prompt: it never asks, or is in a container. */
  runsWithoutSign?(command: readonly string[]): boolean;
  /** The variable that holds the session's id in a command's environment, for a `server`'s commands. */
  readonly sessionVariable?: string;
  /** The results of one response's calls are written together, so a finished command stays open beside a slow call. */
  readonly endsCallsTogether?: boolean;
  /** A call is written only once it is over, so a turn that seems to have ended may be asking, or running a command. */
  readonly writesCallsLate?: boolean;
}

/** A status line whose input is forwarded too. */
export interface StatusLine {
  readonly key: string;
  /** What the agent stops showing once it has any status line. */
  readonly hints: string;
}

/** For an agent that has a `hookChannel` among its channels: how `setup` installs them, and whose a payload is. */
export interface HookSetup {
  sessionOf(payload: JsonObject): string | undefined;
  /** A JSON file of the shape `{"hooks": {EVENT: [{"hooks": [HANDLER]}]}}`. */
  file(userHome: string, env: Environment): string;
  readonly events: readonly string[];
  /** A handler's `timeout`, in the agent's own unit. */
  readonly timeout: number;
  readonly statusLine?: StatusLine;
  /** A setting, by its dotted path, and the value of it that turns every hook off. */
  readonly offSwitch?: { key: string; value: boolean };
  /** Whether the agent reads a file that has comments. */
  readonly allowsComments?: boolean;
  /** What the user must still do. */
  readonly nextStep: string;
}

/** Gets JSON from a route of the agent's server. Undefined means that there is nothing at that route. */
export type FeedReader = (route: string, query: Record<string, string | undefined>) => Promise<unknown>;

/** For an agent whose server can be followed over server-sent events. Routes have no leading slash. */
export interface Feed<State = unknown> {
  readonly channel: Channel<State>;
  /** The routes of its event streams, the best first. */
  readonly streams: readonly string[];
  readonly heartbeatSeconds: number;
  /** For basic authentication, unless the address has its own. */
  login(env: Environment): { user: string; password?: string };
  /** Fetches the server's current state, and emits what the stream missed. Called at each connection. */
  catchUp(state: State, get: FeedReader, emit: Emit, now: number): Promise<void>;
  /** Whether the stream has mentioned something that only `catchUp` can explain. */
  needsCatchUp(state: State): boolean;
  /** The sessions with work under way. */
  openSessions(state: State): string[];
  /** The server's process is gone. */
  gone(state: State, emit: Emit): void;
}

/** For an agent that posts its own hooks, and can sign them but cannot send a token. */
export interface Webhook {
  readonly channel: Channel;
  /** Holds the prefix, then the body's HMAC-SHA256 in hex. */
  readonly signatureHeader: string;
  readonly signaturePrefix: string;
}

/** What the agent knows of models that the price list does not. It holds for a model whichever agent reports it. */
export interface Models {
  /** Context windows seen in use. They win over the price list, which lags and gives the API's maximum. */
  readonly windows: Readonly<Record<string, number>>;
  /** A suffix on a model's name, in lower case, that asks for this window at the same prices. */
  readonly longContext?: { readonly suffix: string; readonly window: number };
}

export interface Title<Text = string> {
  /** Default: the session whose file this is. */
  session?: string;
  text: Text;
  /** A person chose it, so a title that the agent makes up later does not replace it. */
  isChosen?: boolean;
}

/** Where an agent's files hold its name for a session. The latest holds. */
export interface Titles {
  /** Default: the transcript itself. Both paths have forward slashes. */
  fileOf?(transcript: string): string;
  /** Files that are one JSON or YAML value. The rest are JSON lines. */
  readonly document?: RegExp;
  /** Text that each line with a title holds, and few others do. */
  readonly marker: string;
  inRecord(record: JsonObject): Title<unknown> | undefined;
}

export interface Resume {
  command: string[];
  /** Default: the session's `cwd`. */
  folder?: string;
}

/** The agent's rows in docs/agents.md, in Markdown. `npm run generate` writes them there. */
export interface AgentDocs {
  readonly title: string;
  /** The recordings, versions or source that the decoders were checked against. */
  readonly checkedAgainst: string;
  /** One table row each: `channel | set-up | what it gives | what it cannot see`. */
  readonly channels: readonly string[];
}

/** All that is particular to one agent. Compose's mounts and the tables of docs/agents.md are generated from these. */
export interface Agent {
  /** The format's name and the `agent` label. */
  readonly name: string;
  readonly channels: readonly Channel[];
  readonly discovery?: Discovery;
  readonly database?: Database;
  readonly hooks?: HookSetup;
  readonly webhook?: Webhook;
  readonly feed?: Feed;
  readonly toolOutput?: ToolOutput;
  readonly process?: ProcessMatcher;
  /** Whether a file that tells of a session is its own record, and not a subagent's or a registry. Default: any is. */
  isTranscript?(path: string, session: string): boolean;
  readonly titles?: Titles;
  resume?(session: { id: string; cwd?: string; transcript?: string }): Resume;
  /** It exits with 0 after a failure that its output reports, so under `run` the output decides. */
  readonly exitsZeroOnFailure?: boolean;
  readonly models?: Models;
  /** Only the native format, which is no one agent's, goes without. */
  readonly docs?: AgentDocs;
}

/** A record of a known type that cannot be used. The message names the field and never quotes the record. */
export class BadRecord extends Error {
  override readonly name = 'BadRecord';
}

export class PastLimit extends BadRecord {
  constructor(
    readonly limit: Limit,
    message: string,
  ) {
    super(message);
  }
}

/** The folder that a variable or setting names, if any, for an agent that expands a leading `~` itself. */
export function folderIn(setting: string | undefined, userHome: string): string[] {
  return setting ? [setting.replace(/^~(?=$|[/\\])/, () => userHome)] : [];
}
