// The one event vocabulary. Every decoder produces these, and as JSON lines they are the `native` format.
import * as z from 'zod';
import { MAX_COUNT, MAX_NAME_LENGTH, MAX_SECONDS } from './limits.ts';
import { parseTime } from './time.ts';

const DECIMAL = /^\s*[+-]?(?:\d+(?:\.\d*)?|\.\d+)(?:[eE][+-]?\d+)?\s*$/;
/** The same without "1.000", which is one to some writers and a thousand to others. */
const UNGROUPED = new RegExp(`^(?!\\s*[1-9]\\d{0,2}\\.\\d{3}\\s*$)${DECIMAL.source.slice(1)}`);

/** Shell scripts and templates quote their numbers, so a string that can mean only one number is that number. */
function numeric(number: z.ZodNumber, spelling = DECIMAL) {
  const error = 'expected a number, with no unit, decimal comma or thousands separator';
  const quoted = z.string().regex(spelling, { error, abort: true }).transform(Number).pipe(number);
  return z.union([number, quoted], {
    error: ({ input }) => (typeof input === 'string' ? quoted : number).safeParse(input).error?.issues[0]?.message,
  });
}

const text = z.string().min(1).max(MAX_NAME_LENGTH);
const key = z.union([text, z.int().transform(String)], { error: 'expected a non-empty string or an integer' });
const count = numeric(z.int().min(0).max(MAX_COUNT), UNGROUPED);
const seconds = numeric(z.number().min(0).max(MAX_SECONDS));
const usd = numeric(z.number().min(0).max(1e6));
const pid = numeric(z.int().positive(), UNGROUPED);
const MOMENT = 'expected ISO 8601, or epoch seconds or milliseconds, between 1970 and 2200';
const moment = z
  .union([z.string(), z.number()], { error: MOMENT })
  .transform(parseTime)
  .pipe(z.number({ error: MOMENT }));
const detail = z.string().describe('Shown on the wall; held in memory only');
const outcome = z.enum(['completed', 'failed', 'interrupted']);
const requestKind = z.enum(['permission', 'question']);

export const parkKind = z.enum(['poll', 'sleep', 'rate_limit', 'condition', 'wakeup', 'cron', 'quota', 'background']);

const common = z
  .object({
    agent: text.describe('The `agent` label. Default: native'),
    time: moment.describe('When it happened. ISO 8601 with no zone is local time. Default: when it arrived'),
    id: key.describe('An event of the same type and id is a repeat, and is ignored'),
    subagent: key.describe("The subagent that did this. Its events count as the session's"),
    fallback: z.boolean().describe('Only a sign of life once a fuller channel has started a turn in this session'),
    delayed: z
      .boolean()
      .describe('Sent late, in a batch. Beside a fuller channel it only adds usage and answers requests'),
  })
  .partial();

const facts = {
  project: text.describe('The `project` label. Default: the name of the repository that holds `cwd`'),
  project_fixed: z.boolean().describe('Keeps `project`, whatever later events without this say'),
  user: text.describe('The `user` label: whose agent it is'),
  title: z.string().describe("The agent's own name for the session. Held in memory only"),
  link: text
    .regex(/^https?:\/\/\S+$/i, { error: 'expected an http or https address' })
    .describe('A web page of the session'),
  cwd: text,
  branch: text,
  mode: z.enum(['headless', 'interactive']),
  model: text,
  pid,
  pid_start: text.describe("The process's start in clock ticks since boot, which guards against pid reuse"),
  pid_namespace: text.describe('The pid namespace that `pid` belongs to, as in `pid:[4026531836]`'),
  lock_file: text.describe('A file that is locked for as long as the session has a process'),
  may_ask: z
    .boolean()
    .describe('Its permission mode may ask a person before a tool runs, and this channel would not show the prompt'),
  shows_prompts: z.boolean().describe('This channel reports every permission prompt, so none is inferred'),
  hides_interrupts: z
    .boolean()
    .describe(
      'A person may interrupt a model call, and this channel would not show it. Silence is then taken for that',
    ),
};

function event<const Type extends string, Optional extends z.ZodRawShape, Required extends z.ZodRawShape = EmptyShape>(
  type: Type,
  description: string,
  optional: Optional,
  required?: Required,
) {
  const shape = { ...(required as Required), ...z.object(optional).partial().shape, ...common.shape };
  return z.object({ type: z.literal(type), session: key, ...shape }).describe(description);
}
type EmptyShape = Record<never, never>;

export const eventSchema = z.discriminatedUnion('type', [
  event('session_started', 'A process took the session up, for the first time or again', {
    ...facts,
    expects_signal: z.boolean().describe('It was given work, so silence means that it never booted'),
  }),
  event('session_info', 'Facts about a session. Not a sign of life', facts),
  event('session_ended', 'The session is over, unless a later turn or process takes it up', {
    outcome,
    pid: pid.describe('Ignored if the session has moved on to another process'),
    killed: z.boolean().describe('The process was killed outright, so open work counts as died'),
  }),
  event('session_dismissed', 'A person has dealt with the session. It is idle until it does new work', {}),
  event('session_withdrawn', 'The session only stood in for another, and is no longer listed', {}),
  event('turn_started', 'Work on a prompt began', {
    silent: z.boolean().describe('The source says nothing inside a turn, so silence is not a hang'),
    only: z.boolean().describe('The session has no other turn, so a `fallback` that ended one has counted this one'),
    under_way: z.boolean().describe('The source began to watch in mid-turn, so a turn that is open is this one'),
  }),
  event('turn_ended', 'Work on a prompt stopped', {
    outcome,
    channel: text.describe('Tells one `fallback` from another: the count follows whichever has ended more turns'),
    local: z.boolean().describe('It needed no model, as with a command that the user ran, so no usage is missing'),
  }),
  event(
    'turn_may_be_over',
    'The source marks no end, but this is how a turn ends. It is taken as over after `hang_timeout` with no more work',
    { outcome },
  ),
  event(
    'activity',
    "The agent's own word on its state. It holds until the next, whatever order events arrive in",
    {},
    {
      state: z.enum(['busy', 'idle', 'permission', 'question', 'dialog']),
    },
  ),
  event('model_call', 'A response landed. A repeated `id` adds only what has grown', {
    model: text,
    role: z.enum(['main', 'subagent', 'auxiliary']),
    input: count.describe('Uncached prompt tokens'),
    cache_read: count,
    cache_write: count,
    cache_write_1h: count.describe('The part of `cache_write` that is kept for an hour, which costs more'),
    output: count.describe('Includes reasoning'),
    cost_usd: usd,
    cost_follows: z.boolean().describe('A `cost` event will include it, so the price table waits up to 5 minutes'),
    tier: text.describe('The service tier or speed that sets its price, such as `fast`, `priority`, `flex` or `batch`'),
    region: text.describe('Where it had to run, such as `us`, if that sets its price'),
    web_searches: count.describe('Searches that the provider ran, and charges for'),
    last_prompt: count.describe('Where the counts add up several passes, the prompt of the last. It is the context'),
    duration_seconds: seconds,
    calls: count.describe('Marks a total over this many calls (0 if not known). A total never moves the context'),
    alias: key.describe('A second id, by which another channel knows the call'),
    instance: key.describe('Tells apart calls that share an `id` and differ in their prompts. A copy repeats it'),
    sole_report: z.boolean().describe('No other channel has this call, so its `cost_usd` holds even if `delayed`'),
    unjoined: z
      .boolean()
      .describe("Lacks the id that `delayed` reports use, so they add only the session's auxiliary calls"),
    channel: text.describe('For channels that no id joins: the counters follow whichever has reported more'),
    input_as_output: count.describe('The part of `input` that another channel reports as output. It counts once'),
    whole_prompt: z.boolean().describe('The channels split a prompt differently, so they are compared by its sum'),
    thread: key.describe('What the channels are compared over. Default: the session'),
  }),
  event(
    'cost',
    "The agent's own figure for all the session's calls since the last one. It adds what their prices fall short of",
    {},
    { usd_by_model: z.record(text, usd) },
  ),
  event('model_retry', 'An attempt failed and will be made again', {}),
  event('heartbeat', 'A sign of life, such as streamed text', {}),
  event('stage', 'A stage of a pipeline began', {}),
  event('loop_detected', 'The agent noticed that it repeats itself', {}),
  event('context', 'A reading of the context, of its window, or of both', { used: count, window: count }),
  event('compaction', 'The context shrank to `used`, or to unknown', { used: count, window: count }),
  event(
    'tool_started',
    'A tool call began. MCP tools are named `mcp__*`',
    {
      tool: text,
      timeout_seconds: seconds,
      detail,
      input_hash: key.describe('Equal for calls with the same input, to notice a loop. Default: a hash of `detail`'),
      may_ask: z.boolean().describe("Whether this call may wait for permission unseen. Default: the session's"),
      expects_prompt: z
        .boolean()
        .describe('It usually asks first, and returns within its timeout. If it stays open, it is taken as asking'),
      placeholder: z
        .boolean()
        .describe('Stands in for calls that are reported only once they are over. It is open, but counts as no call'),
    },
    { call: key },
  ),
  event(
    'tool_output',
    'An open tool began to run or wrote output, or a park wrote output',
    { tool: text, detail },
    { call: key },
  ),
  event('tool_ended', 'A tool call returned', { tool: text, outcome: z.enum(['ok', 'error']) }, { call: key }),
  event('input_requested', 'The agent is blocked on a person', {
    request: key,
    kind: requestKind,
    call: key.describe('The tool call whose end also answers it'),
    detail,
  }),
  event('input_resolved', 'The person answered `request`, or every request', { request: key, kind: requestKind }),
  event('parked', 'A deliberate wait began. Repeating an open `park` only moves its deadline', {
    park: key,
    kind: parkKind,
    deadline_seconds: seconds,
    needs_resume: z.boolean().describe('The agent does not go on by itself at the deadline: a person must resume it'),
    awaited: z
      .boolean()
      .describe('The agent needs this `background` work to go on, as with a subagent, so its person is not awaited'),
    streams_output: z.boolean().describe('Its output is a sign of life, as that of an open tool is'),
    detail,
  }),
  event('woken', 'The wait `park`, or the latest one, ended with a wake', {
    park: key,
    kind: parkKind.describe('With no `park`, picks the latest wait of this kind'),
    reason: z.string(),
    polls: count,
  }),
  event('park_cancelled', 'The wait `park`, or the latest one, was called off', { park: key }),
  event('wake_queued', 'Between turns, a notice is waiting that should start a turn now. In a turn it is ignored', {}),
  event('wake_dequeued', 'The waiting notices were delivered or withdrawn. The start of a turn says so too', {}),
  event(
    'pull_request',
    'What is known of a pull request. Facts that are left out keep their value',
    {
      state: z.enum(['open', 'merged', 'closed']),
      draft: z.boolean(),
      ci: z.enum(['passing', 'failing', 'pending', 'none']),
      review: z.enum(['approved', 'changes_requested', 'required', 'none']),
      merge: z.enum(['ready', 'conflicting', 'unknown']),
    },
    { url: text },
  ),
  event(
    'quota',
    'Use of a rate-limit window. Not a sign of life',
    {
      used_ratio: numeric(z.number().min(0).max(100)),
      resets_at: moment,
      profile: text.describe('Which account or home folder'),
      limit: text.describe('Groups windows that are always reported together. One left out of a later report is gone'),
    },
    { window: key },
  ),
  event('tally', 'Counts from a source that reports them only in bulk', {
    retries: count,
    tool_calls: count,
    tool_failures: count,
    stages: count,
    loops: count,
    parks: count,
    parks_woken: count,
    park_polls: count,
    park_deadline_seconds: seconds,
  }),
]);

const schemas = new Map<unknown, z.ZodType>(eventSchema.options.map((option) => [option.shape.type.value, option]));
const compiled = new Map<unknown, z.ZodType>();

/** The schema of one type of event, compiled when it is first asked for. Undefined for an unknown type. */
export function schemaOfType(type: unknown): z.ZodType | undefined {
  const plain = compiled.has(type) ? undefined : schemas.get(type);
  if (plain) compiled.set(type, z.compile(plain));
  return compiled.get(type);
}
