// Each situation is how the model answers the turn's calls, and what the user then does.
import { existsSync } from 'node:fs';
import { setTimeout as delay } from 'node:timers/promises';
import { PORTS, PROJECT, run, write } from './machine.ts';
import { type Answer, type Call, say } from './mock/call.ts';
import type { User } from './user.ts';

export interface Situation {
  answer: Answer;
  /** Runs once the model has been called. The situation's time starts when it returns. */
  act?(user: User): Promise<void>;
}

const STARTED = `${PROJECT}/job.started`;

/** Sends `opening`, then a piece at each interval until the agent hangs up. */
async function stream(call: Call, opening: string, intervalMs: number, piece: (index: number) => string) {
  call.send(call.wire.start + opening);
  for (let index = 0; !call.isClosed(); index++) {
    call.send(piece(index));
    await delay(intervalMs);
  }
}

export const streamText: Answer = (call) =>
  stream(call, call.wire.openText, 1000, (index) =>
    call.wire.text(`Word ${index} of a long answer.${index % 4 === 3 ? '\n\n' : ' '}`),
  );

const streamToolInput: Answer = (call) => {
  const { toolInput } = call.wire;
  if (!toolInput) throw new Error("This agent's API does not stream a tool's input");
  return stream(call, toolInput.open, 1000, (index) => toolInput.piece(`line ${index} of a big file; `));
};

/** The model asks for a shell command that runs `script`. */
function tool(script: string, needsTty = false): Situation {
  return {
    answer(call) {
      if (call.number > 1 && !call.wire.isPolling) return say(call, 'Done');
      if (call.number === 1) write(`${PROJECT}/job.sh`, `: >${STARTED}\n${script}\n`);
      call.end(call.wire.start + call.wire.shell('sh job.sh', needsTty));
    },
    act: (user) => user.approve(() => existsSync(STARTED)),
  };
}

/** The user acts 4 s into a response that never ends. */
function midStream(act: (user: User) => Promise<void> | void): Situation {
  return { answer: streamText, act: (user) => delay(4000).then(() => act(user)) };
}

/** Kills whichever process holds the model's socket, such as Codex's background server. */
function killSocketHolder(): void {
  const pid = /pid=(\d+)/.exec(run('ss', ['-tnpH', `dport = :${PORTS.model}`]))?.[1];
  if (!pid) throw new Error('No process is connected to the model');
  process.kill(Number(pid), 'SIGKILL');
}

export const SITUATIONS = {
  idle: { answer: (call) => say(call, 'Done') },
  'stream-text': { answer: streamText },
  'stream-tool': { answer: streamToolInput },
  pings: { answer: (call) => stream(call, '', 3000, () => call.wire.ping) },
  comments: { answer: (call) => stream(call, '', 3000, () => ': keep-alive\n\n') },
  silent: { answer: ({ send, wire }) => send(wire.start + wire.openText + wire.text('Let me')) },
  'no-headers': { answer: () => {} },
  // The first response ends early, and later calls are never answered.
  cut: { answer: (call) => (call.number === 1 ? call.end(call.wire.start) : undefined) },
  retry: { answer: (call) => call.fail(500) },
  overloaded: { answer: (call) => call.fail(call.wire.statuses.overloaded) },
  'retry-after': { answer: (call) => call.fail(call.wire.statuses.retryAfter, { 'retry-after': '50' }) },
  approval: { ...tool('sleep 3000'), act: (user) => user.awaitApprovalPrompt() },
  'tool-sleep': tool('sleep 3000'),
  'tool-cpu': tool('nice -n 10 sh -c "while :; do :; done"'),
  'tool-print': tool('while :; do date; sleep 2; done'),
  'tool-stdin': tool('printf "Continue? "; read answer; echo "read gave $?"', true),
  stopped: midStream((user) => user.suspend()),
  closed: midStream((user) => user.close()),
  interrupted: midStream((user) => user.interrupt()),
  killed: midStream((user) => user.kill()),
  'killed-server': midStream(killSocketHolder),
} satisfies Record<string, Situation>;

export type SituationName = keyof typeof SITUATIONS;
