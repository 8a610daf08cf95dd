// Processes that the probes take for agents in mid-turn: each has its agent's name and files, and a socket to a model.
import { createHash, randomUUID } from 'node:crypto';
import { once } from 'node:events';
import { appendFileSync, mkdirSync, writeFileSync } from 'node:fs';
import { type AddressInfo, createServer } from 'node:net';
import { dirname, join } from 'node:path';
import { Child } from './processes.ts';

/** It passes its input on to the model, and drops the answers. */
const scriptFor = (
  port: number,
): string => `const socket = require('node:net').connect(${port}, '127.0.0.1', () => console.log('connected'));
process.stdin.pipe(socket).resume();`;
/** About the smallest that a real agent sends. */
const REQUEST_BYTES = 60_000;
const CHUNK = 'x'.repeat(150);

/** A request's first word says whether the model streams a response that never ends, or says nothing. */
export type Response = 'stream' | 'none';

export async function startModel(): Promise<{ port: number; stop(): void }> {
  const server = createServer((socket) => {
    let streaming: NodeJS.Timeout | undefined;
    socket.on('error', () => {}).on('close', () => clearInterval(streaming));
    socket.once('data', (request) => {
      if (String(request).startsWith('stream')) streaming = setInterval(() => socket.write(CHUNK), 1000);
    });
  });
  await once(server.listen(0, '127.0.0.1'), 'listening');
  return { port: (server.address() as AddressInfo).port, stop: () => server.close() };
}

interface Session {
  id: string;
  project: string;
  cwd: string;
}

/** An agent's files. Paths are under the home. */
interface Layout {
  log(session: Session, now: string): string;
  /** A file that its process keeps locked. */
  lock?(session: Session): string;
  registry?(session: Session, child: Child, startedAt: number): [path: string, entry: object];
  header(session: Session, now: string): object[];
  /** A message from the user, on which the model is called. */
  prompt(session: Session, now: string): object;
}

function geminiMessage(text: string, timestamp: string): object {
  return { id: randomUUID(), timestamp, type: 'user', content: [{ text }] };
}

const LAYOUTS = {
  claude: {
    log: ({ id, project }) => `.claude/projects/${project}/${id}.jsonl`,
    registry: ({ id, cwd }, { process: { pid }, startTicks }, startedAt) => [
      `.claude/sessions/${pid}.json`,
      { pid, procStart: startTicks, sessionId: id, cwd, startedAt, kind: 'interactive', status: 'busy' },
    ],
    header: () => [],
    prompt: ({ id, cwd }, timestamp) => {
      const message = { role: 'user', content: 'Go on.' };
      return { type: 'user', message, uuid: randomUUID(), timestamp, sessionId: id, cwd, version: '2.1.358' };
    },
  },
  codex: {
    log: ({ id }, now) =>
      `.codex/sessions/${now.slice(0, 10).replaceAll('-', '/')}/rollout-${now.slice(0, 19).replaceAll(':', '-')}-${id}.jsonl`,
    lock: ({ id }) => `.codex/thread-writer-locks/${id}.lock`,
    header: ({ id, cwd }, timestamp) => [
      { timestamp, type: 'session_meta', payload: { id, timestamp, cwd, cli_version: '0.177.3', source: 'exec' } },
    ],
    prompt: (_, timestamp) => ({
      timestamp,
      type: 'event_msg',
      payload: { type: 'task_started', turn_id: randomUUID() },
    }),
  },
  gemini: {
    log: ({ id, project }, now) =>
      `.gemini/tmp/${project}/chats/session-${now.slice(0, 16).replace(':', '-')}-${id.slice(0, 8)}.jsonl`,
    header: ({ id, cwd }, now) => [
      { sessionId: id, projectHash: createHash('sha256').update(cwd).digest('hex'), startTime: now, kind: 'main' },
      geminiMessage(`<session_context>\n- **Workspace Directories:**\n  - ${cwd}\n`, now),
    ],
    prompt: (_, timestamp) => geminiMessage('Go on.', timestamp),
  },
} satisfies Record<string, Layout>;

export type Agent = keyof typeof LAYOUTS;

interface Setting {
  home: string;
  project: string;
  modelPort: number;
  /** How far back its log's rows are dated. */
  ageMs: number;
}

const asLine = (row: object): string => `${JSON.stringify(row)}\n`;
const timeAgo = (ms: number): string => new Date(Date.now() - ms).toISOString();

export class StandIn {
  private constructor(
    readonly session: Session,
    readonly child: Child,
    private readonly layout: Layout,
    private readonly log: string,
    private readonly ageMs: number,
  ) {}

  static async start(agent: Agent, { home, project, modelPort, ageMs }: Setting): Promise<StandIn> {
    function write(relative: string, text: string): string {
      const path = join(home, relative);
      mkdirSync(dirname(path), { recursive: true });
      writeFileSync(path, text);
      return path;
    }
    const layout: Layout = LAYOUTS[agent];
    const session = { id: randomUUID(), project, cwd: join(home, project) };
    const script = write(`${project}/bin/${agent}`, scriptFor(modelPort));
    const place = { home, cwd: session.cwd };
    const child = layout.lock
      ? new Child('flock', ['--no-fork', write(layout.lock(session), ''), process.execPath, script], place)
      : new Child(process.execPath, [script], place);
    await child.printed(/connected/);

    const now = timeAgo(ageMs);
    const [registry, entry] = layout.registry?.(session, child, Date.parse(now)) ?? [];
    if (registry) write(registry, JSON.stringify(entry));
    const log = write(layout.log(session, now), layout.header(session, now).map(asLine).join(''));
    return new StandIn(session, child, layout, log, ageMs);
  }

  /** Logs a prompt and sends the request for it. */
  call(response: Response): void {
    appendFileSync(this.log, asLine(this.layout.prompt(this.session, timeAgo(this.ageMs))));
    this.child.process.stdin.write(response.padEnd(REQUEST_BYTES));
  }
}
