// What a session is doing, in words. The wall loads this in the browser and `status` in Node, so it imports neither's API.
import type { Bucket } from '../fold/pull-requests.ts';
import type { Excuse } from '../fold/session.ts';
import type { Cause } from '../fold/status.ts';
import type { SessionView } from '../fold/view.ts';
import { CAUSE_ADVICE, STALL_ADVICE } from './appearance.ts';

export interface Description {
  headline: string;
  /** The moment from which the headline's age is counted. A countdown has none. */
  since?: number;
  output?: string;
  advice?: string;
}

/** The share of its window from which a context is marked. */
export const NEARLY_FULL = 0.9;
export const compact = new Intl.NumberFormat('en', { notation: 'compact', maximumSignificantDigits: 3 });
const ACTIVITIES: Partial<Record<Cause | Excuse, string>> = {
  tool_printing: 'still printing',
  tool_output: 'still printing',
  tool_computing: 'silent, but computing',
  cpu: 'silent, but computing',
};

const FINISHED = 'Finished, awaits you';

const two = (value: number): string => String(value).padStart(2, '0');

function split(seconds: number): [hours: number, minutes: number, seconds: number] {
  const whole = Math.max(0, Math.floor(seconds));
  return [Math.floor(whole / 3600), Math.floor(whole / 60) % 60, whole % 60];
}

/** `42s`, `7m 12s`, `1h 02m 03s` or `2d 5h`. */
export function elapsed(seconds: number): string {
  const [h, m, s] = split(seconds);
  if (h >= 48) return `${Math.floor(h / 24)}d ${h % 24}h`;
  if (h > 0) return `${h}h ${two(m)}m ${two(s)}s`;
  return m > 0 ? `${m}m ${two(s)}s` : `${s}s`;
}

/** `4:12` or `1:04:12`. */
function stopwatch(seconds: number): string {
  const [h, m, s] = split(seconds);
  return h > 0 ? `${h}:${two(m)}:${two(s)}` : `${m}:${two(s)}`;
}

function money(usd: number): string {
  return usd > 0 && usd < 0.005 ? '<$0.01' : `$${usd.toFixed(2)}`;
}

/** The sessions' cost with the calls that it leaves out, as in `$1.50 + 3 unpriced calls`. Empty if neither is known. */
export function costText(sessions: SessionView[]): string {
  const costs = sessions.flatMap(({ cost_usd }) => cost_usd ?? []);
  const usd = costs.reduce((sum, cost) => sum + cost, 0);
  const unpriced = sessions.reduce((sum, { unpriced_calls = 0 }) => sum + unpriced_calls, 0);
  if (unpriced === 0) return costs.length > 0 ? money(usd) : '';
  return `${usd > 0 ? `${money(usd)} + ` : ''}${compact.format(unpriced)} unpriced ${unpriced === 1 ? 'call' : 'calls'}`;
}

const joined = (...parts: (string | false | undefined)[]): string => parts.filter(Boolean).join(' · ');
const age = (since: number | undefined, now: number): string | undefined => (since ? elapsed(now - since) : undefined);

function toolLine({ tool }: SessionView, now: number): string | undefined {
  return (
    tool && joined(tool.open > 1 ? `${tool.name} +${tool.open - 1}` : tool.name, age(tool.start, now), tool.detail)
  );
}

function parkLine({ park }: SessionView, now: number): string | undefined {
  if (!park) return undefined;
  const { kind, start = now, deadline, detail } = park;
  const isTimed = park.has_deadline && deadline !== undefined;
  if (kind === 'background') return joined('in the background', age(start, now), detail);
  if (isTimed && park.needs_resume) {
    const when = deadline > now ? `resets in ${elapsed(Math.ceil(deadline - now))}` : 'has reset';
    return joined(`limit ${when}`, 'then needs resuming', detail);
  }
  if (isTimed && isScheduled(kind)) {
    const when = deadline > now ? `wakes in ${elapsed(Math.ceil(deadline - now))}` : 'wake is due';
    return joined(when, detail ?? (kind === 'quota' && 'usage limit'));
  }
  const allowed = isTimed ? ` / ${stopwatch(Math.round(deadline - start))}` : '';
  return joined(`parked ${stopwatch(now - start)}${allowed}`, detail ?? (kind === 'rate_limit' && 'rate limit'));
}

function isScheduled(kind: string): boolean {
  return kind === 'wakeup' || kind === 'cron' || kind === 'quota';
}

function workingLine(session: SessionView, now: number): Description {
  const { park, tool, in_turn, last_event } = session;
  // Within a turn, the open tool says more than a scheduled or background park does.
  const isParked = park && (!in_turn || !(isScheduled(park.kind) || park.kind === 'background'));
  const headline = isParked ? parkLine(session, now) : toolLine(session, now);
  if (!headline) return { headline: joined('Thinking', age(last_event, now)), since: last_event };
  if (!isParked) return { headline, since: tool?.start };
  const isCountdown = park.has_deadline && (park.needs_resume || isScheduled(park.kind));
  return { headline, since: isCountdown ? undefined : park.start };
}

function pullName({ pull_requests }: SessionView, bucket: Bucket): string | undefined {
  const pull = pull_requests.find((each) => each.bucket === bucket);
  return pull && (pull.number === undefined ? 'A pull request' : `${pull.repo}#${pull.number}`);
}

function working(session: SessionView, now: number): Description {
  const { cause, excuse, status_since, output_line: output } = session;
  if (cause === 'queued_notice') {
    return { headline: joined('wakes for a notice', age(status_since, now)), since: status_since };
  }
  if (session.awaits_person) {
    const since = session.last_event;
    return { headline: joined(FINISHED, age(since, now)), since, output: parkLine(session, now) };
  }
  const activity = (cause && ACTIVITIES[cause]) ?? (excuse && ACTIVITIES[excuse]);
  return { ...workingLine(session, now), output, advice: activity };
}

function byStatus(session: SessionView, now: number): Description {
  const { status, stall_reason, cause, request, tool } = session;
  if (status === 'working') return working(session, now);
  const since = age(session.status_since, now);
  const advice = cause ? CAUSE_ADVICE[cause] : stall_reason && STALL_ADVICE[stall_reason];
  if (advice) {
    // These begin some minutes into a silence, and the whole of it is what a person wants to know.
    const isSilent = stall_reason === 'hung' || cause === 'unseen_prompt';
    const start = isSilent ? session.last_event : session.status_since;
    const output = isSilent ? toolLine(session, now) : undefined;
    return { headline: joined(advice.what, age(start, now)), since: start, output, advice: advice.todo };
  }
  if (status === 'needs_input') {
    const isPermission = request?.kind === 'permission';
    const subject = request?.detail ?? (isPermission && tool && joined(tool.name, tool.detail));
    return { headline: joined(isPermission ? 'Wants permission' : 'Has a question', since, subject) };
  }
  if (status === 'ready') return { headline: joined(`${pullName(session, 'clean') ?? 'It'} is ready`, since) };
  const merged = pullName(session, 'merged');
  const isOver = session.ended || session.process === 'gone';
  return {
    headline: joined(
      isOver ? 'Ended' : session.awaits_person ? FINISHED : 'Idle',
      since && `${since}${isOver ? ' ago' : ''}`,
      merged && `${merged} merged`,
    ),
  };
}

/** `now` is in epoch seconds, by the collector's clock. */
export function describe(session: SessionView, now: number): Description {
  const description = byStatus(session, now);
  const headline = joined(description.headline, session.inferred && 'inferred');
  return { since: session.status_since, ...description, headline };
}

/**
 * Sorts sessions of one status by the age that they show, longest first and countdowns last, but in Idle the most
 * recent first. Those that await their person come before the rest.
 */
export function inReadingOrder(sessions: SessionView[]): SessionView[] {
  const ranked = sessions.map((session) => {
    const { since } = describe(session, 0);
    const rank = since === undefined ? Number.MAX_VALUE : session.status === 'idle' ? -since : since;
    return { session, group: session.awaits_person ? 0 : 1, rank };
  });
  return ranked.sort((a, b) => a.group - b.group || a.rank - b.rank).map(({ session }) => session);
}

/** What tells a session from the others in a few words. */
export function nameOf({ project, title, branch, id, short_id = id }: SessionView): string {
  return joined(project !== 'unknown' && project, title ?? branch ?? short_id);
}

export function ownerOf({ user, team }: SessionView): string | undefined {
  return team === undefined ? user : `${user} (${team})`;
}

export function paneOf({ terminal }: SessionView): string | undefined {
  return terminal?.tmux?.target ?? terminal?.tmux?.pane ?? terminal?.tty;
}

/** Whose a session is and where it runs, as far as that is known, as rows of a table. */
export function placesOf(session: SessionView): [name: string, value: string][] {
  const { cwd, branch, terminal, pid, transcript, link } = session;
  return Object.entries({
    Owner: ownerOf(session),
    Folder: cwd,
    Branch: branch,
    [terminal?.tmux ? 'Pane' : 'Terminal']: paneOf(session),
    Process: pid === undefined ? undefined : `${pid}${session.process === 'gone' ? ' (gone)' : ''}`,
    Transcript: transcript,
    Job: session.job,
    'Exit code': session.exit_code?.toString(),
    Link: link,
  }).filter((row): row is [string, string] => Boolean(row[1]));
}
