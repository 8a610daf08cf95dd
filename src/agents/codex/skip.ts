// Declines the rows that make up most of a rollout's bytes: instructions, prompts, reasoning and command output.
import type { Thread } from './state.ts';

const ROW_START = '{"timestamp":"';
const CLOSING_BRACE = 0x7d;
/** Shorter rows cost little to parse, and parsing is what finds damage. */
const MIN_LENGTH = 512;
const HEAD_LENGTH = 320;

const ENVELOPE = String.raw`^\{"timestamp":"[^"\\]*",(?:"ordinal":\d+,)?"type":"`;
const PAYLOAD = String.raw`","payload":\{"type":"`;
const UNUSED = new RegExp(
  `${ENVELOPE}(?:world_state|response_item${PAYLOAD}(?:message|reasoning|additional_tools|agent_message|ghost_snapshot)|event_msg${PAYLOAD}exec_command_end)"`,
);
const TOOL_ITEM = new RegExp(
  String.raw`${ENVELOPE}event_msg${PAYLOAD}item_completed",(?:"\w+":"[\w-]*",)*"item":\{"type":"(?:CommandExecution|FileChange|McpToolCall)"`,
);

/** Quotes inside a JSON string are escaped, so these can only match the row's own structure. */
function reportsFailure(line: Buffer): boolean {
  return line.includes('"failed"') || line.includes('"declined"');
}

/** A row that was cut short, or had the next one written over its end, is left for the parser to report. */
function looksWhole(line: Buffer): boolean {
  return line[line.length - 1] === CLOSING_BRACE && !line.includes(ROW_START, 1);
}

export function isUnusedRow(line: Buffer, thread: Thread): boolean {
  // The row after a turn's possibly last text says whether more is to come.
  if (line.length < MIN_LENGTH || thread.unmarkedTurn?.text) return false;
  // Any row's time helps to tell where a copied history ends.
  if (thread.inheritance !== undefined) return false;
  const head = line.toString('latin1', 0, HEAD_LENGTH);
  if (UNUSED.test(head)) return looksWhole(line);
  return TOOL_ITEM.test(head) && !reportsFailure(line) && looksWhole(line);
}
