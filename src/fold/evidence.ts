// The facts that a status rests on, each with its moment. They name tools and pull requests, as metrics do, and hold
// none of the agent's text.
import type { Evidence } from './explanation.ts';
import { jobOf } from './jobs.ts';
import { labelValue } from './labels.ts';
import { awakeSince, type Moment, type ProbeFacts, parkDeadline } from './moment.ts';
import { pullAddress } from './pull-requests.ts';
import { pendingRequests, withUnreportedAnswers } from './requests.ts';
import type { PullRequest, Session } from './session.ts';
import { graceOf, toolsOfTurn } from './silence.ts';
import { isDismissed, type Verdict } from './status.ts';
import { likelyEnd, turnAt } from './turns.ts';

/** What could be seen besides events. */
export interface Sight {
  /** The names of the probes whose last run failed. */
  failedProbes: readonly string[];
  /** Why no process was looked at, if none was. */
  blindness?: string;
}

type Fact = [text: string, at?: number] | false | undefined;

/** Of each kind: a session may have hundreds of open tools. */
const MAX_NAMED = 5;
const PROBE_SUBJECTS: Record<string, string> = {
  process: 'whether its process lives, or uses CPU',
  prompt: 'whether its terminal shows a prompt',
  socket: "whether a response is arriving on the model's socket",
  tool_output: 'whether its tools are printing',
  github: 'what has become of its pull requests',
};

/** Such as `45 s`, `10 min` or `2 h 5 min`. */
export function inWords(milliseconds: number): string {
  const seconds = Math.round(milliseconds / 1000);
  if (seconds < 120 && seconds !== 60) return `${seconds} s`;
  const minutes = Math.floor(seconds / 60);
  if (minutes < 60) return `${minutes} min`;
  const hours = Math.floor(minutes / 60);
  if (hours >= 48) return `${Math.floor(hours / 24)} days`;
  return minutes % 60 === 0 ? `${hours} h` : `${hours} h ${minutes % 60} min`;
}

const when = (text: string, at: number | undefined): Fact => at !== undefined && [text, at];

function named<Item>(items: Item[], noun: string, describe: (item: Item) => Fact): Fact[] {
  const more = items.length - MAX_NAMED;
  return [...items.slice(0, MAX_NAMED).map(describe), more > 0 && [`${more} more ${noun} are not shown`]];
}

function lifeFacts(session: Session, moment: Moment): Fact[] {
  const { lastEventAt, lastSolidAt, lastTurn, ended, activity, failures } = session;
  const turn = turnAt(session, moment);
  const asleepMs = moment.now - lastEventAt - awakeSince(lastEventAt, moment);
  return [
    ['Its last event', lastEventAt],
    lastSolidAt < lastEventAt && ['Its last event that was no heartbeat, retry or output', lastSolidAt],
    asleepMs > 0 && [`The host has slept for ${inWords(asleepMs)} since, which is not counted as silence`],
    when('It was launched, and has shown no life since', session.launchedAt),
    turn && [
      `Its turn began${turn.silent ? ', on a channel that says nothing until a turn ends' : ''}`,
      turn.startedAt,
    ],
    when('It wrote what may be the end of its turn', likelyEnd(session)?.at),
    !turn && when(`Its last turn ended${lastTurn?.outcome ? ` as ${lastTurn.outcome}` : ''}`, lastTurn?.endedAt),
    activity && [`The agent gave its own state as "${activity.state}"`, activity.at],
    failures && failures.count > 1 && [`The same call failed ${failures.count} times in a row`, failures.at],
    when('A notice was queued for it', session.wakeQueuedAt),
    ended && [`The session ended${ended.outcome ? ` as ${ended.outcome}` : ''}`, ended.at],
    isDismissed(session) && ['It was dismissed', session.dismissedAt],
  ];
}

function jobFacts(session: Session): Fact[] {
  const job = jobOf(session);
  if (!job) return [];
  const { exit } = job;
  return [
    ['Its job started', job.startedAt],
    when('Its job was told to stop', job.signalledAt),
    exit
      ? [`Its job ended${exit.code === undefined ? '' : ` with exit code ${exit.code}`}`, exit.at]
      : ['Its job last reported', job.heardAt],
    when('A later run of its job succeeded', job.resolvedAt),
  ];
}

function openWork(session: Session, moment: Moment): Fact[] {
  const { limits } = moment;
  const tools = named(toolsOfTurn(session, turnAt(session, moment)), 'open tools', (tool) => {
    const { allowedMs, leftMs } = graceOf(session, tool, moment);
    const rest = leftMs > 0 ? `has ${inWords(leftMs)} left` : `ran out ${inWords(-leftMs)} ago`;
    return [`${labelValue(tool.tool)} is open. Its grace of ${inWords(allowedMs)} ${rest}`, tool.startedAt];
  });
  const parks = named(session.parks, 'waits', (park) => {
    const leftMs = parkDeadline(park, limits) - park.startedAt - awakeSince(park.startedAt, moment);
    const end = park.allowedMs === undefined ? 'It named no deadline, and the one it was given' : 'Its deadline';
    const rest = leftMs > 0 ? `is in ${inWords(leftMs)}` : `passed ${inWords(-leftMs)} ago`;
    return [`It began a wait (${park.kind}). ${end} ${rest}`, park.startedAt];
  });
  const requests = named(pendingRequests(session), 'requests', ({ kind, at }) => [
    `It asked ${kind === 'permission' ? 'for permission' : 'a question'}, with no answer yet`,
    at,
  ]);
  return [...requests, ...tools, ...parks];
}

function processFact({ goneAt }: Session, probes: ProbeFacts, { blindness }: Sight): Fact {
  if (probes.stopped) return [`Its process is ${probes.stopped === 'suspended' ? 'suspended' : 'stopped'}`];
  if (probes.process === 'alive') return ['Its process is alive'];
  if (probes.process === 'gone' || goneAt !== undefined) return ['Its process is gone', goneAt];
  return [blindness ?? 'Could not tell whether its process lives: none is known for it on this host'];
}

function hostFacts(session: Session, probes: ProbeFacts, sight: Sight): Fact[] {
  const { toolCpu, shows } = probes;
  const outputAt = Math.max(probes.outputAt ?? 0, probes.parkOutputAt ?? 0, session.lastOutputAt ?? 0);
  const isOfOpenWork = [...session.tools, ...session.parks].some(({ startedAt }) => outputAt > startedAt);
  const failed = sight.failedProbes.filter((name) => name !== 'github' || session.pulls.length > 0);
  return [
    processFact(session, probes, sight),
    when('Its process went on after being stopped', probes.continuedAt),
    shows && [`The title of its terminal says that it is ${shows}`],
    when('A command that it started is still running', probes.commandAt),
    probes.hasNoCommand && ['No command is running for its open call'],
    toolCpu !== undefined && [`Its tools used ${Math.round(toolCpu * 100)}% of a core in the last 30 s`],
    isOfOpenWork && ['A tool last wrote output', outputAt],
    when("Part of a response arrived on the model's socket", probes.responseAt),
    when("A response lay unread on the model's socket", probes.unreadAt),
    ...failed.map(
      (name): Fact =>
        name in PROBE_SUBJECTS && [`Could not tell ${PROBE_SUBJECTS[name]}: the ${name} probe is failing`],
    ),
  ];
}

function pullFact({ url, state = 'open', draft, ci, review, merge, changedAt }: PullRequest): Fact {
  const address = pullAddress(url);
  const facts = Object.entries({ CI: ci, review, merge }).flatMap(([name, value]) =>
    value && state === 'open' ? `${name}: ${value.replaceAll('_', ' ')}` : [],
  );
  const name = address ? `Pull request ${address.repo}#${address.number}` : 'A pull request';
  return [[`${name} is ${draft && state === 'open' ? 'a draft' : state}`, ...facts].join(', '), changedAt];
}

export function evidenceOf(
  session: Session,
  { rule }: Verdict,
  probes: ProbeFacts,
  moment: Moment,
  sight: Sight,
): Evidence[] {
  const facts = [
    ...lifeFacts(session, moment),
    ...jobFacts(session),
    // What an ended or dismissed session left open no longer counts.
    ...(rule === 1 ? [] : openWork(withUnreportedAnswers(session, probes), moment)),
    ...hostFacts(session, probes, sight),
    ...named(session.pulls.toReversed(), 'pull requests', pullFact),
  ];
  return facts.flatMap((fact): Evidence | [] => {
    if (!fact) return [];
    const [text, at] = fact;
    return at ? { text, at: at / 1000, age_seconds: Math.max(0, Math.round((moment.now - at) / 1000)) } : { text };
  });
}
