// The tool output probe: when a session's open tool or background task last wrote, and what its last line was.
import { closeSync, constants, lstatSync, openSync, readdirSync, readSync, type Stats } from 'node:fs';
import { basename, join } from 'node:path';
import { agentNamed } from '../../agents/index.ts';
import type { Environment, ToolOutput } from '../../agents/kit/agent.ts';
import { attempt } from '../../base/errors.ts';
import { lastPlainLine } from '../../fold/details.ts';
import type { ProbeFacts } from '../../fold/moment.ts';
import type { OpenTool, Session } from '../../fold/session.ts';
import { toolsOfTurn } from '../../fold/silence.ts';
import { currentTurn } from '../../fold/turns.ts';
import type { Probe } from '../runner.ts';
import { START_SLACK_MS } from './liveness.ts';

type OutputFacts = Pick<ProbeFacts, 'outputAt' | 'parkOutputAt' | 'outputLine'>;

interface Watch {
  folder?: string;
  searchedAt?: number;
  /** The file and size that the line was read from. */
  lineSource?: string;
  facts: OutputFacts;
}

interface OutputFile {
  path: string;
  stats: Stats;
}

const TAIL_BYTES = 4096;
const SEARCH_MS = 3000;
const MAX_SEARCH_MS = 30_000;

/** Anyone can change the temporary folder at any time, so an error there does not fail the probe. */
const statsOf = (path: string): Stats | undefined => attempt(() => lstatSync(path, { throwIfNoEntry: false }));

function lastLineOf({ path, stats }: OutputFile): string | undefined {
  const fd = openSync(path, constants.O_RDONLY | constants.O_NOFOLLOW | constants.O_NONBLOCK);
  try {
    const tail = Buffer.alloc(TAIL_BYTES);
    const length = readSync(fd, tail, 0, TAIL_BYTES, Math.max(0, stats.size - TAIL_BYTES));
    return lastPlainLine(tail.toString('utf8', 0, length));
  } finally {
    closeSync(fd);
  }
}

/** The folder is made as a tool starts, so the search backs off as the session's silence grows. */
function isSearchDue({ lastEventAt }: Session, { searchedAt = 0 }: Watch, now: number): boolean {
  const pauseMs = Math.min(Math.max(SEARCH_MS, (now - lastEventAt) / 2), MAX_SEARCH_MS);
  return Math.abs(now - searchedAt) >= pauseMs;
}

function newest(files: OutputFile[]): OutputFile | undefined {
  return files.sort((a, b) => b.stats.mtimeMs - a.stats.mtimeMs)[0];
}

export class ToolOutputProbe implements Probe {
  readonly name = 'tool_output';
  readonly intervalMs = 1000;
  private watches = new Map<Session, Watch>();
  /** Each folder is looked at once a run, however many sessions look in it. */
  private readonly listings = new Map<string, string[]>();
  private readonly areFolders = new Map<string, boolean>();

  constructor(
    private readonly sessions: () => Iterable<Session>,
    private readonly env: Environment,
    private readonly keepsDetails: boolean,
  ) {}

  factsOf(session: Session): OutputFacts | undefined {
    return this.watches.get(session)?.facts;
  }

  run(now: number): void {
    const before = this.watches;
    this.watches = new Map();
    this.listings.clear();
    this.areFolders.clear();
    for (const session of this.sessions()) {
      const layout = agentNamed(session.agent)?.toolOutput;
      if (!layout) continue;
      const tools = toolsOfTurn(session, currentTurn(session));
      const hasWriter = tools.length > 0 || session.parks.some((park) => park.kind === 'background');
      // The files go on growing after the agent is killed, so they are then no sign of life.
      if (!hasWriter || session.ended || session.goneAt !== undefined) continue;
      const watch = before.get(session) ?? { facts: {} };
      this.watches.set(session, watch);
      this.look(session, watch, layout, tools, now);
    }
  }

  private look(session: Session, watch: Watch, layout: ToolOutput, tools: OpenTool[], now: number): void {
    if (watch.folder === undefined && isSearchDue(session, watch, now)) {
      watch.folder = this.search(layout, session.id);
      watch.searchedAt = now;
    }
    if (watch.folder === undefined) return;

    const since = Math.min(...tools.map((tool) => tool.startedAt)) - START_SLACK_MS;
    const ofTools: OutputFile[] = [];
    const ofStreamingTasks: OutputFile[] = [];
    const ofOtherTasks: OutputFile[] = [];
    for (const name of this.list(watch.folder)) {
      const task = layout.taskOf(name);
      const path = join(watch.folder, name);
      const stats = task === undefined ? undefined : statsOf(path);
      // The line is shown to the session's owner, so it must not come from another user's file.
      if (!stats?.isFile() || stats.size === 0 || stats.uid !== (session.uid ?? stats.uid)) continue;
      const park = session.parks.find((open) => open.id === task);
      if (park) (park.streamsOutput ? ofStreamingTasks : ofOtherTasks).push({ path, stats });
      else if ((stats.birthtimeMs || stats.mtimeMs) >= since) ofTools.push({ path, stats });
    }
    const file = this.keepsDetails
      ? newest(tools.length > 0 ? ofTools : [...ofStreamingTasks, ...ofOtherTasks])
      : undefined;
    const lineSource = file && `${file.stats.size}:${file.path}`;
    const outputLine =
      lineSource === watch.lineSource ? watch.facts.outputLine : file && attempt(() => lastLineOf(file));
    watch.lineSource = lineSource;
    // The other tasks are left out: a dev server that logs in the background must not excuse a hang.
    const [outputAt, parkOutputAt] = [newest(ofTools), newest(ofStreamingTasks)].map(
      (latest) => latest && Math.min(latest.stats.mtimeMs, now),
    );
    watch.facts = { outputAt, parkOutputAt, outputLine };
  }

  private search(layout: ToolOutput, session: string): string | undefined {
    if (session !== basename(session) || session === '..') return undefined;
    let folders = [...new Set(layout.bases(this.env))];
    for (const step of layout.folder(session)) {
      const namesIn = (folder: string): string[] =>
        typeof step === 'string' ? [step] : this.list(folder).filter((name) => step.test(name));
      folders = folders
        .flatMap((folder) => namesIn(folder).map((name) => join(folder, name)))
        .filter((folder) => this.isFolder(folder));
    }
    return folders[0];
  }

  private isFolder(path: string): boolean {
    if (!this.areFolders.has(path)) this.areFolders.set(path, statsOf(path)?.isDirectory() === true);
    return this.areFolders.get(path) === true;
  }

  private list(folder: string): string[] {
    if (!this.listings.has(folder)) this.listings.set(folder, attempt(() => readdirSync(folder)) ?? []);
    return this.listings.get(folder) ?? [];
  }
}
