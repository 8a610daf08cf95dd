import { afterAwake, awakeSince, isParkPending, type Moment, type ProbeFacts } from './moment.ts';
import { PARK_RULES } from './parks.ts';
import { type Excuse, later, type OpenTool, type Session, type Turn } from './session.ts';

const BUSY_CORES = 0.05;

export interface Silence {
  since: number;
  excuse?: Excuse;
}

/** Only tools of this turn excuse anything: one left open by an earlier turn would hide a real hang. */
export function toolsOfTurn(session: Session, turn: Turn | undefined): OpenTool[] {
  return turn ? session.tools.filter((tool) => tool.startedAt >= turn.startedAt) : [];
}

export function noteHeartbeat(session: Session, time: number): void {
  const { longestGap: gap } = session;
  const fromAt = later(session.lastSolidAt, session.lastHeartbeatAt);
  if (time - fromAt > (gap ? gap.toAt - gap.fromAt : 0)) session.longestGap = { fromAt, toAt: time };
  session.lastHeartbeatAt = later(time, session.lastHeartbeatAt);
}

/** Heartbeats reset the silence only until `max_silence` after the last other event. */
function silentSince({ lastSolidAt, lastHeartbeatAt = 0, longestGap }: Session, moment: Moment): number {
  const { max_silence } = moment.limits;
  const isTooLate = (now: number): boolean => awakeSince(lastSolidAt, { ...moment, now }) > max_silence;
  if (!isTooLate(lastHeartbeatAt)) return Math.max(lastSolidAt, lastHeartbeatAt);
  // If `max_silence` ran out during a gap between heartbeats, the silence dates from the start of that gap.
  if (longestGap && !isTooLate(longestGap.fromAt) && isTooLate(longestGap.toAt)) return longestGap.fromAt;
  return afterAwake(lastSolidAt, max_silence, moment);
}

/** The open turn's silence, if it has lasted `hang_timeout`. */
export function longSilence(session: Session, turn: Turn, probes: ProbeFacts, moment: Moment): Silence | undefined {
  if (turn.silent) return undefined;
  const since = silentSince(session, moment);
  if (awakeSince(since, moment) < moment.limits.hang_timeout) return undefined;
  return { since, excuse: excuseFor(session, turn, probes, moment) };
}

function excuseFor(session: Session, turn: Turn, probes: ProbeFacts, moment: Moment): Excuse | undefined {
  const { limits } = moment;
  const parks = session.parks.filter((park) => isParkPending(park, moment));
  if (parks.some((park) => PARK_RULES[park.kind].excusesSilence)) return 'parked';

  const tools = toolsOfTurn(session, turn);
  if (tools.some((tool) => isWithinGrace(session, tool, moment))) return 'tool_grace';

  const isRecent = (at?: number): boolean => at !== undefined && awakeSince(at, moment) < limits.hang_timeout / 2;
  // An open tool that prints or computes is at work, however long it takes.
  if (tools.some((tool) => isRecent(tool.outputAt) || isRecent(probes.outputAt))) return 'tool_output';
  if (tools.length > 0 && (probes.toolCpu ?? 0) > BUSY_CORES) return 'cpu';

  // A background task prints on while the model hangs, so its output excuses only so much.
  if (awakeSince(session.lastSolidAt, moment) >= limits.max_silence) return undefined;
  const hasWriter = tools.length > 0 || parks.some((park) => park.streamsOutput || park.kind === 'background');
  return hasWriter && [session.lastOutputAt, probes.parkOutputAt].some(isRecent) ? 'tool_output' : undefined;
}

function isWithinGrace(session: Session, tool: OpenTool, moment: Moment): boolean {
  const { limits } = moment;
  const usual = tool.tool.startsWith('mcp__') ? limits.mcp_tool_timeout : limits.tool_timeout;
  const declared = tool.timeoutMs === undefined ? 0 : tool.timeoutMs + limits.park_grace;
  // A tool that waited for permission only began to run when it was given.
  return awakeSince(later(tool.startedAt, session.answeredAt), moment) < Math.max(usual, declared);
}
