// Finds the session that a person names: in the collector, or else in the agents' files.
import { homedir } from 'node:os';
import { reasonOf, UserError } from '../../base/errors.ts';
import type { ExplainedSession } from '../../fold/explanation.ts';
import type { Session } from '../../fold/session.ts';
import type { ClientFlags } from './address.ts';
import { Client, RequestFailed, sessionPath } from './client.ts';
import { printable } from './terminal.ts';

export interface SessionFlags extends ClientFlags {
  agent?: string;
  config?: string;
  source?: string[];
}

const note = (text: string): void => void process.stderr.write(`${printable(text)}\n`);

/** Resolves to why the collector has no answer, if the files may have one. */
async function askCollector(wanted: string, flags: SessionFlags): Promise<ExplainedSession | string> {
  const client = new Client(flags);
  try {
    const session = await client.json<ExplainedSession>(sessionPath(wanted, flags.agent));
    if (!session.why) throw client.notACollector();
    return session;
  } catch (error) {
    if (!(error instanceof RequestFailed)) throw error;
    if (error.status === undefined) return `No collector answers at ${client.url}`;
    if (error.status === 404) return 'The collector does not list that session';
    if (error.status === 403) return `The collector at ${client.url} does not show you its sessions`;
    throw error;
  }
}

async function readFiles(start: string, flags: SessionFlags, at?: number): Promise<ExplainedSession | undefined> {
  const [{ explainFromFiles }, { loadConfig }, { findSession }] = await Promise.all([
    import('../../collector/replay/explain.ts'),
    import('../../config/load.ts'),
    import('../../server/sessions.ts'),
  ]);
  const choose = (sessions: Session[]): Session => {
    try {
      return findSession(sessions, start, flags.agent);
    } catch (error) {
      throw new UserError(printable((error as Error).message));
    }
  };
  return explainFromFiles({
    config: loadConfig(flags.config, { sources: flags.source }),
    home: homedir(),
    env: process.env,
    now: Date.now(),
    onUnreadable: (path, error) => note(`warning: ${path}: cannot read it: ${reasonOf(error)}`),
    start,
    agent: flags.agent,
    at,
    choose,
  });
}

/** With `at`, as it was then, which only the files can tell. */
export async function lookUpSession(wanted: string, flags: SessionFlags, at?: number): Promise<ExplainedSession> {
  const start = wanted.replace(/…$/, '');
  if (/^\.{0,2}$/.test(start)) throw new UserError("Give a session's id, or the start of one.");
  const answer = at === undefined ? await askCollector(start, flags) : undefined;
  if (typeof answer === 'string') note(`${answer}, so the agents' files are read.`);
  // A short id starts with its agent where two agents use one id.
  const [, agent, own] = /^([^:]+):(.+)/.exec(start) ?? [];
  const session =
    typeof answer === 'object'
      ? answer
      : ((await readFiles(start, flags, at)) ?? (own && (await readFiles(own, { agent, ...flags }, at))));
  if (!session) {
    const whose = flags.agent === undefined ? '' : ` of agent "${flags.agent}"`;
    const remedy =
      'If serve is given --config or --source, give the same here. Events that were only posted are in no file: give their collector with --url.';
    throw new UserError(printable(`No file has a session${whose} whose id starts with "${start}". ${remedy}`));
  }
  return session;
}
