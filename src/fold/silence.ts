import { afterAwake, awakeSince, isParkPending, type Moment, type ProbeFacts } from './moment.ts';
import { PARK_RULES } from './parks.ts';
import { type Excuse, later, type OpenTool, type Session, type Turn } from './session.ts';

const BUSY_CORES = 0.05;

export type ToolActivity = 'tool_printing' | 'tool_computing';

export interface Silence {
  since: number;
  excuse?: Excuse;
}

/** Only tools of this turn excuse anything: one left open by an earlier turn would hide a real hang. */
export function toolsOfTurn(session: Session, turn: Turn | undefined): OpenTool[] {
  return turn ? session.tools.filter((tool) => tool.startedAt >= turn.startedAt) : [];
}

const isMcpTool = ({ tool }: OpenTool): boolean => tool.startsWith('mcp__');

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

/** A response that is arriving resets the silence as a heartbeat does. */
function respondedAt(session: Session, turn: Turn, { responseAt }: ProbeFacts, moment: Moment): number | undefined {
  // A large call to an MCP server that pings while it works looks just like a model call.
  if (responseAt === undefined || toolsOfTurn(session, turn).some(isMcpTool)) return undefined;
  return Math.min(responseAt, afterAwake(session.lastSolidAt, moment.limits.max_silence, moment));
}

/** The open turn's silence, if it has lasted `hang_timeout`. */
export function longSilence(session: Session, turn: Turn, probes: ProbeFacts, moment: Moment): Silence | undefined {
  if (turn.silent) return undefined;
  const since = later(silentSince(session, moment), respondedAt(session, turn, probes, moment));
  if (awakeSince(since, moment) < moment.limits.hang_timeout) return undefined;
  return { since, excuse: excuseFor(session, turn, probes, moment) };
}

function isParkedInTurn({ parks }: Session, moment: Moment): boolean {
  return parks.some((park) => PARK_RULES[park.kind].excusesSilence && isParkPending(park, moment));
}

function isRecent(time: number | undefined, moment: Moment): boolean {
  return time !== undefined && awakeSince(time, moment) < moment.limits.hang_timeout / 2;
}

function toolActivity(tools: OpenTool[], probes: ProbeFacts, moment: Moment): ToolActivity | undefined {
  if (tools.some((tool) => isRecent(tool.outputAt, moment) || isRecent(probes.outputAt, moment)))
    return 'tool_printing';
  return tools.length > 0 && (probes.toolCpu ?? 0) > BUSY_CORES ? 'tool_computing' : undefined;
}

/** What the tools that have been open for `hang_timeout` are doing, unless the turn waits on purpose. */
export function longToolActivity(
  session: Session,
  turn: Turn,
  probes: ProbeFacts,
  moment: Moment,
): ToolActivity | undefined {
  const isLong = (tool: OpenTool): boolean => awakeSince(tool.startedAt, moment) >= moment.limits.hang_timeout;
  const activity = toolActivity(toolsOfTurn(session, turn).filter(isLong), probes, moment);
  return activity && !isParkedInTurn(session, moment) ? activity : undefined;
}

function excuseFor(session: Session, turn: Turn, probes: ProbeFacts, moment: Moment): Excuse | undefined {
  if (isParkedInTurn(session, moment)) return 'parked';

  const tools = toolsOfTurn(session, turn);
  if (tools.some((tool) => graceOf(session, tool, moment).leftMs > 0)) return 'tool_grace';

  // An open tool that prints or computes is at work, however long it takes.
  const activity = toolActivity(tools, probes, moment);
  if (activity) return activity === 'tool_printing' ? 'tool_output' : 'cpu';

  // A background task prints on while the model hangs, so its output excuses only so much.
  if (awakeSince(session.lastSolidAt, moment) >= moment.limits.max_silence) return undefined;
  const parks = session.parks.filter((park) => isParkPending(park, moment));
  const hasWriter = tools.length > 0 || parks.some((park) => park.streamsOutput || park.kind === 'background');
  const hasOutput = isRecent(session.lastOutputAt, moment) || isRecent(probes.parkOutputAt, moment);
  return hasWriter && hasOutput ? 'tool_output' : undefined;
}

/** Whether a call that usually asks for permission would have returned by now, had it been allowed to run. */
export function isHeldForPrompt(session: Session, turn: Turn, probes: ProbeFacts, moment: Moment): boolean {
  const tools = toolsOfTurn(session, turn);
  if (!tools.some((tool) => tool.expectsPrompt) || toolActivity(tools, probes, moment)) return false;
  // The calls of one response may run one after another.
  const allowedMs = tools.reduce((sum, tool) => sum + (tool.timeoutMs ?? 0), moment.limits.park_grace);
  return awakeSince(session.lastSolidAt, moment) >= allowedMs;
}

/** How long an open tool may be silent, and how much of that is left. */
export function graceOf(session: Session, tool: OpenTool, moment: Moment): { allowedMs: number; leftMs: number } {
  const { limits } = moment;
  const usual = isMcpTool(tool) ? limits.mcp_tool_timeout : limits.tool_timeout;
  const declared = tool.timeoutMs === undefined ? 0 : tool.timeoutMs + limits.park_grace;
  const allowedMs = Math.max(usual, declared);
  // A tool that waited for permission only began to run when it was given.
  return { allowedMs, leftMs: allowedMs - awakeSince(later(tool.startedAt, session.answeredAt), moment) };
}
