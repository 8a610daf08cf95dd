// What a long silence in a transcript means. Each rule that ends a turn has a near miss in which a hang still pages.
import { describe, expect, test } from 'vitest';
import { replay, replayLines } from '../support/replay.ts';
import {
  answer,
  at,
  homeWith,
  MINUTE,
  printed,
  prompt,
  response,
  row,
  toolCall,
  toolUse,
} from './claude-code-support.ts';

const HOUR = 60 * MINUTE;
const verdictOf = ({ sessions: [{ status, stall_reason }] }) => stall_reason ?? status;
const inTerminal = (rows) => rows.map((each) => ({ ...each, entrypoint: 'cli' }));
const played = (rows, seconds = 30 * MINUTE) => replayLines(inTerminal(rows), { at: at(seconds) });
const verdictAt = async (rows, seconds?) => verdictOf(await played(rows, seconds));

const block = (seconds, type, version = '2.0.50') =>
  response(seconds, { id: 'msg_blocks', stop_reason: null, content: [{ type, text: 'Done.' }] }, { version });
const system = (seconds, subtype, fields = {}) => row('system', seconds, { subtype, ...fields });
const progress = (seconds, data, call = 'call_1') => row('progress', seconds, { data, parentToolUseID: call });
const hook = (seconds, hookEvent) => progress(seconds, { type: 'hook_progress', hookEvent });
const stopSummary = (seconds, hookErrors = [], fields = {}) =>
  system(seconds, 'stop_hook_summary', { hookErrors, ...fields });
const feedback = (seconds) => prompt(seconds, 'Stop hook feedback:\nThe tests fail.', { isMeta: true });
const caveat = (seconds) => prompt(seconds, '<local-command-caveat>Caveat</local-command-caveat>', { isMeta: true });
const command = (seconds, name) => prompt(seconds, `<command-name>/${name}</command-name>`);
const compacted = (seconds, trigger) => system(seconds, 'compact_boundary', { compactMetadata: { trigger } });
const result = (seconds, call, content, is_error = true) =>
  prompt(seconds, [{ type: 'tool_result', tool_use_id: call, is_error, content }]);
const apiError = (seconds, text = 'API Error: 500') =>
  row('assistant', seconds, {
    isApiErrorMessage: true,
    message: { model: '<synthetic>', content: [{ type: 'text', text }] },
  });
const REFUSED = "The user doesn't want to proceed with this tool use.";
const WAIT = `${REFUSED} STOP what you are doing and wait for the user.`;
const start = prompt(0, 'Go', { permissionMode: 'bypassPermissions' });

describe('the end of a turn', () => {
  const ESC = '[Request interrupted by user for tool use]';
  const stoppedCall = { type: 'tool_result', tool_use_id: 'call_1', is_error: true };
  const ofSubagent = (each) => [{ ...each, agentId: 'a' }];
  const ENDS = [
    ['end_turn', [answer(2)]],
    ['a stop sequence', [response(2, { stop_reason: 'stop_sequence' })]],
    ["a turn's duration", [system(2, 'turn_duration')]],
    ['Esc', [prompt(3, ESC)]],
    ["Esc in the row of a call's result", [toolUse(1, 'Bash'), prompt(3, [stoppedCall, { type: 'text', text: ESC }])]],
    ['the filler of a resumed session', [response(2, { model: '<synthetic>' })]],
    ['the totals written at exit', [row('cost-state', 2)]],
    ['text with no stop reason', [block(2, 'text')]],
    ['Stop hooks that have begun', [hook(2, 'Stop')]],
    ['Stop hooks that have run', [hook(2, 'Stop'), stopSummary(3)]],
    ['a Stop hook that broke', [stopSummary(3, ['Failed with non-blocking status code: 1'])]],
    ['a Stop hook that stops the agent', [stopSummary(3, ['No'], { preventedContinuation: true })]],
    ['a refusal', [toolUse(1, 'Edit'), result(3, 'call_1', WAIT)]],
    [
      "a refusal and another call's result",
      [toolUse(1, 'Edit'), toolUse(2, 'Read'), result(3, 'call_1', WAIT), result(4, 'call_2', 'Text', false)],
    ],
    ['a local command', [caveat(2), command(3, 'model')]],
    [
      'a local command in a system row',
      [system(2, 'local_command', { content: '<command-name>/usage</command-name>' })],
    ],
    ['an untagged local command', [caveat(2), prompt(3, 'Unknown skill: tidy')]],
    ['a summary for a person who is away', [system(3, 'away_summary')]],
    ['a manual compaction', [...toolCall(1, 'Read', {}, {}), compacted(3, 'manual')]],
    ['Esc just after an error', [apiError(2), prompt(3, '[Request interrupted by user]')]],
    ['/exit with a tool open', [toolUse(1, 'Bash'), command(3, 'exit')]],
    ['/exit after an error', [apiError(1), command(3, 'exit')]],
  ];

  test.each(ENDS)('%s is idle, and counts as one turn', async (_name, rows) => {
    expect(await verdictAt([start, ...rows])).toBe('idle');
    expect((await played([start, ...rows, prompt(HOUR), answer(HOUR + 1)], 2 * HOUR)).sum('agent_turns_total')).toBe(2);
  });

  test.each(ENDS)('after %s, a later response or prompt can still hang', async (_name, rows) => {
    expect(await verdictAt([start, ...rows, response(9, { content: [{ type: 'thinking' }] })])).toBe('hung');
    expect(await verdictAt([start, ...rows, prompt(9)])).toBe('hung');
  });

  test.each([
    ['thinking', [block(2, 'thinking')]],
    ['text and then thinking in one response', [block(2, 'text'), block(3, 'thinking')]],
    ['text in a version that marks stops', [block(2, 'text', '2.1.119')]],
    ['text with a tool open', [toolUse(1, 'Bash'), block(2, 'text')]],
    ["a subagent's text", [{ ...block(2, 'text'), agentId: 'a' }]],
    ['a response that ran out of tokens', [response(2, { stop_reason: 'max_tokens' })]],
    ['a retry', [system(2, 'api_error')]],
    ["a subagent's end_turn", ofSubagent(answer(2))],
    ["a subagent's duration", ofSubagent(system(2, 'turn_duration'))],
    ["a subagent's Stop hooks", [...ofSubagent(hook(2, 'Stop')), ...ofSubagent(stopSummary(3))]],
    ["a subagent's error", ofSubagent(apiError(2))],
    ["a subagent's Esc marker", ofSubagent(prompt(2, ESC))],
    ['a prompt that quotes the Esc marker', [prompt(3, `${ESC} means what?`)]],
    ['output that is the Esc marker', [toolUse(1, 'Bash'), result(3, 'call_1', ESC, false)]],
    ['a refusal with another call open', [toolUse(1, 'Edit'), toolUse(2, 'Bash'), result(3, 'call_1', WAIT)]],
    ['a skill', [answer(1), prompt(3, '<command-message>tidy</command-message><command-name>/tidy</command-name>')]],
    ['a prompt after an untagged local command', [caveat(1), prompt(2, 'Unknown skill: tidy'), prompt(3)]],
    ['a command whose name begins with exit', [toolUse(1, 'Bash'), command(3, 'exit-plan')]],
    ['a prompt after an error', [apiError(2), prompt(3)]],
    ['another hook', [hook(2, 'PostToolUse')]],
    ['a Stop hook that blocks', [block(1, 'text'), hook(2, 'Stop'), stopSummary(3, ['The tests fail.'])]],
    ['a Stop hook that blocks a marked end', [answer(1), feedback(2), stopSummary(3)]],
    [
      'a refusal that says what to do',
      [
        toolUse(1, 'Edit'),
        result(3, 'call_1', `${REFUSED} To tell you how to proceed, the user said: STOP what you are doing and wait`),
      ],
    ],
    ['output that quotes a refusal', [toolUse(1, 'Bash'), result(3, 'call_1', WAIT, false)]],
    ['a local command with a tool open', [toolUse(1, 'Bash'), command(3, 'usage')]],
    ['a local command after a result', [toolUse(1, 'Bash'), result(2, 'call_1', 'ok', false), command(3, 'usage')]],
    ['a prompt after a local command', [caveat(1), command(2, 'clear'), prompt(3)]],
    ['a prompt that mentions /exit', [prompt(3, 'Why does <command-name>/exit</command-name> fail?')]],
    ['an automatic compaction', [block(2, 'text'), compacted(3, 'auto')]],
  ])('silence after %s is a hang', async (_name, rows) => {
    expect(await verdictAt([start, ...rows])).toBe('hung');
  });

  test('a blocked stop and a refusal that the model answers are all one turn', async () => {
    const blocked = [block(1, 'text'), hook(2, 'Stop'), feedback(3), stopSummary(4, ['The tests fail.'])];
    const replayed = await played([start, ...blocked, toolUse(5, 'Edit'), result(6, 'call_5', WAIT), answer(7)]);
    expect([replayed.sum('agent_turns_total'), replayed.sum('agent_turns_total', { outcome: 'completed' })]).toEqual([
      1, 1,
    ]);
  });

  test('a local command long after an unmarked end neither moves it nor changes its outcome', async () => {
    const rows = [start, block(2, 'text'), command(HOUR, 'model')];
    expect(await verdictAt(rows, HOUR + 1)).toBe('idle');
    const replayed = await played([...rows, compacted(HOUR + 5, 'manual')], 2 * HOUR);
    expect(replayed.sum('agent_turns_total', { outcome: 'completed' })).toBe(1);
    expect(replayed.sum('agent_turn_duration_seconds_sum')).toBe(2);
  });

  test('an error stays a failure through its Stop hooks', async () => {
    expect(await verdictAt([start, apiError(1), hook(2, 'Stop'), stopSummary(3)])).toBe('failed');
  });
});

describe('a call that stays open', () => {
  const mode = (permissionMode) => ({ type: 'permission-mode', sessionId: 's', permissionMode });
  const shell = (seconds, totalLines) => progress(seconds, { type: 'bash_progress', totalLines, output: 'ok' });
  const everyMinute = (make) => Array.from({ length: 120 }, (_, n) => make((n + 1) * MINUTE, n));

  test.each([
    ['no mode is known', [prompt(0), toolUse(1, 'Bash')], 'needs_input'],
    ['the mode never asks', [start, toolUse(1, 'Bash')], 'hung'],
    ['the mode is named before the first prompt', [mode('dontAsk'), prompt(0), toolUse(1, 'Bash')], 'hung'],
    ['the mode has changed to one that asks', [start, mode('acceptEdits'), toolUse(1, 'Bash')], 'needs_input'],
    ['it is a subagent', [prompt(0), toolUse(1, 'Task')], 'hung'],
    ["it is a subagent's", [prompt(0), toolUse(1, 'Task'), { ...toolUse(2, 'Bash'), agentId: 'a' }], 'needs_input'],
    ['it has started', [prompt(0), toolUse(1, 'Bash'), row('call-started', 2, { toolUseId: 'call_1' })], 'hung'],
    ['it has shown progress', [prompt(0), toolUse(1, 'Bash'), shell(3, 0)], 'hung'],
    ['only its hooks have run', [prompt(0), toolUse(1, 'Bash'), hook(2, 'PreToolUse')], 'needs_input'],
  ])('where %s', async (_name, rows, verdict) => {
    expect(await verdictAt(rows)).toBe(verdict);
  });

  test('is working for as long as it prints, and hung if only its clock moves', async () => {
    const opening = [prompt(0), toolUse(1, 'Bash')];
    expect(await verdictAt([...opening, ...everyMinute(shell)], 2 * HOUR)).toBe('working');
    expect(await verdictAt([...opening, ...everyMinute((seconds) => shell(seconds, 1))], 2 * HOUR)).toBe('hung');
  });

  // https://github.com/eltmon/overdeck/issues/1671
  test.each(['ExitPlanMode', 'EnterPlanMode'])('%s needs input at once, unless nobody can be asked', async (tool) => {
    expect(await verdictAt([start, toolUse(1, tool)], 5)).toBe('needs_input');
    expect(await verdictAt([start, ...toolCall(1, tool, {}, {})])).toBe('hung');
    expect(verdictOf(await replayLines([start, toolUse(1, tool)], { at: at(HOUR) }))).toBe('hung');
  });
});

describe('a usage limit', () => {
  const limited = [start, apiError(1, "You've hit your session limit · resets 1pm (UTC)")];
  const notice = (seconds, content) => system(seconds, 'informational', { content });
  const continuing = [...limited, notice(2, 'Usage limit reached · continuing automatically at 1pm · esc to cancel')];

  test('needs input once it has reset', async () => {
    expect([await verdictAt(limited, HOUR), await verdictAt(limited, 2 * HOUR)]).toEqual(['working', 'needs_input']);
  });

  test('may give its reset as a delay', async () => {
    const rows = [start, apiError(1, 'Limit reached · resets in 2h 30m')];
    expect([await verdictAt(rows, 150 * MINUTE), await verdictAt(rows, 152 * MINUTE)]).toEqual([
      'working',
      'needs_input',
    ]);
  });

  test('is overdue if the CLI said that it would continue, unless that was called off', async () => {
    expect(await verdictAt(continuing, HOUR + 100)).toBe('working');
    expect(await verdictAt(continuing, 2 * HOUR)).toBe('park_overdue');
    expect(await verdictAt([...continuing, notice(3, 'Automatic continue cancelled')], 2 * HOUR)).toBe('needs_input');
  });

  test('has failed a headless run that ends on it', async () => {
    expect(verdictOf(await replayLines([...limited, { type: 'cost-state', sessionId: 's' }]))).toBe('failed');
    const stream = [
      printed('system', 0, { subtype: 'init' }),
      printed('assistant', 1, { error: 'rate_limit', message: limited[1].message }),
      printed('result', 2, { is_error: true }),
    ];
    expect((await replayLines(stream)).sum('agent_turns_total', { outcome: 'failed' })).toBe(1);
  });
});

describe('background work', () => {
  const notice = (task, status = 'completed') =>
    `<task-notification><task-id>${task}</task-id><tool-use-id>call_1</tool-use-id><status>${status}</status></task-notification>`;
  const queue = (seconds, operation, content?) => row('queue-operation', seconds, { operation, content });
  const launch = [start, ...toolCall(1, 'Agent', {}, { status: 'async_launched', agentId: 'a1' })];
  const queued = queue(60, 'enqueue', notice('a1'));
  const delivered = [...launch, answer(3), queued, queue(60, 'dequeue'), prompt(61, notice('a1'))];

  // https://github.com/anthropics/claude-code/issues/88742
  test('a notice that is queued between turns and never delivered is a stall', async () => {
    expect(await verdictAt([...launch, answer(3), queued])).toBe('park_overdue');
    expect(await verdictAt([...launch, block(3, 'text'), queued])).toBe('park_overdue');
  });

  // https://github.com/anthropics/claude-code/issues/76681
  test.each([
    ['is delivered', [...delivered, answer(62)]],
    ['is removed', [...launch, answer(3), queued, queue(61, 'remove')]],
    ['came in a turn', [...launch, queued, answer(61)]],
    ["is of a subagent's task", [...launch, answer(3), queue(60, 'enqueue', notice('b2'))]],
    ['repeats one that was delivered', [...delivered, answer(62), queue(70, 'enqueue', notice('a1'))]],
    ['is of a task that was killed', [...launch, answer(3), queue(60, 'enqueue', notice('a1', 'killed'))]],
  ])('a notice that %s is no stall', async (_name, rows) => {
    expect(await verdictAt(rows, 2 * HOUR)).toBe('idle');
  });

  test('a notice does not put off the page for a turn that hangs', async () => {
    expect(await verdictAt([...launch, queue(9 * MINUTE, 'enqueue', notice('a1'))], 11 * MINUTE)).toBe('hung');
  });

  // https://github.com/anthropics/claude-code/issues/73095
  test.each([
    { resumedAgentId: 'a1' },
    { message: 'Agent "scout" had no active task; resumed from transcript in the background. Output: /t/a1.output' },
  ])('an agent that is resumed with %j works until its next notice', async (sent) => {
    const resumed = [...delivered, ...toolCall(62, 'SendMessage', {}, sent), answer(64)];
    expect(await verdictAt(resumed)).toBe('working');
    expect(await verdictAt([...resumed, prompt(90, notice('a1')), answer(91)])).toBe('idle');
  });
});

describe('a failing call', () => {
  const edit = (text) => ({ file_path: '/home/dev/shop/cart.js', old_string: text, new_string: 'b' });
  const inTranscript = (n, input) => toolCall(2 * n + 1, 'Edit', input, 'Error', true);
  const inStream = (n, input) => inTranscript(n, input).map(({ type, message }) => printed(type, n, { message }));
  const inHooks = (n, tool_input) =>
    ['PreToolUse', 'PostToolUseFailure'].map((hook_event_name) => ({
      agent: 'claude-code',
      received_at: new Date(at(n)).toISOString(),
      payload: { session_id: 's', hook_event_name, tool_name: 'Edit', tool_use_id: `call_${n}`, tool_input },
    }));

  test.each([
    ['transcript', inTranscript],
    ['stream', inStream],
    ['hooks', inHooks],
  ])('is a loop in the %s only if its whole input repeats', async (_name, attempt) => {
    const tenTimes = (text) => replayLines(Array.from({ length: 10 }, (_, n) => attempt(n, edit(text(n)))).flat());
    const long = 'a "é"\n'.repeat(100);
    expect(verdictOf(await tenTimes(() => long))).toBe('looping');
    expect(verdictOf(await tenTimes((n) => long + n))).toBe('working');
  });
});

describe('rows that hold no usage of their own', () => {
  const own = toolCall(5, 'Read', { file_path: 'a' }, undefined, true).map((each) => ({
    ...each,
    agentId: 'a',
    requestId: 'req',
  }));
  const copies = own.map((message, n) => progress(5 + n, { type: 'agent_progress', agentId: 'a', message }));
  const parent = [start, toolUse(1, 'Task'), ...copies];

  test.each([
    ['alone', parent],
    ["before the subagent's own", [...parent, ...own]],
    ["after the subagent's own", [start, toolUse(1, 'Task'), ...own, ...copies]],
  ])("a parent's copies of a subagent's rows count once, %s", async (_name, rows) => {
    const { sum } = await replayLines(rows);
    expect([
      sum('model_calls_total', { role: 'subagent' }),
      sum('model_tokens_total', { type: 'input' }),
      sum('agent_tool_calls_total', { tool: 'Read' }),
      sum('agent_tool_failures_total', { tool: 'Read' }),
    ]).toEqual([1, 200, 1, 1]);
  });

  test('bookkeeping is known, even at the start of a file', async () => {
    const later = ['bridge-session', 'frame-link'].map((type) => ({ type, sessionId: 's' }));
    const home = homeWith({
      'projects/p/s.jsonl': [{ type: 'summary', leafUuid: 'u' }, ...parent, ...later, { type: 'file-history-delta' }],
      'projects/p/s/subagents/agent-a.jsonl': [
        { type: 'fork-context-ref', agentId: 'a', parentSessionId: 's' },
        ...own,
      ],
      'projects/p/s/subagents/workflows/w/journal.jsonl': ['started', 'result'].map((type) => ({ type, agentId: 'a' })),
    });
    const { stats, sum, sessions } = await replay(home);
    expect(stats).toMatchObject({ badLines: 0, unknownRecords: 0 });
    expect([sessions.length, sum('model_calls_total')]).toEqual([1, 2]);
  });
});
