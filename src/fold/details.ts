import { withoutCredentials } from '../events/credentials.ts';
import type { InputRequest, OpenTool, Park } from './session.ts';
import type { FleetState } from './state.ts';

const MAX_DETAIL_LENGTH = 120;
// biome-ignore lint/suspicious/noControlCharactersInRegex: terminal escape sequences are what it removes
const ESCAPE_SEQUENCE = /\x1b\][^\x07\x1b]*(?:\x07|\x1b\\)?|(?:\x1b\[|\x9b)[0-?]*[ -/]*[@-~]?|\x1b[ -/]*[0-~]/g;
const BLANKS = /[\s\p{Cc}\p{Bidi_Control}]+/gu;

/** An agent's text as one short line that is safe on a terminal. */
export function plainLine(text: string): string {
  const characters = [...text.slice(0, 2048).replace(ESCAPE_SEQUENCE, '').replace(BLANKS, ' ').trim()];
  // Joining makes a copy, so a short line never keeps a huge one alive.
  if (characters.length <= MAX_DETAIL_LENGTH) return characters.join('');
  return `${characters.slice(0, MAX_DETAIL_LENGTH - 1).join('')}…`;
}

/** The last line of some output that shows anything. A carriage return starts a line, as in a progress bar. */
export function lastPlainLine(output: string): string | undefined {
  const lines = output.slice(-8192).split(/[\r\n]/);
  const last = lines.findLast((line) => plainLine(line) !== '');
  return last && plainLine(withoutCredentials(last));
}

export function plainTitle(title: string): string {
  return plainLine(withoutCredentials(title.slice(0, 2048)));
}

export function keepDetail(state: FleetState, owner: OpenTool | Park | InputRequest, detail?: string): void {
  if (!detail || !state.settings.keepDetails || state.isReadingOld) return;
  // Most tools end before anyone looks, so cleaning is left to the view. Long text is cut now to save memory.
  state.details.set(owner, detail.length > 512 ? plainLine(detail) : detail);
}
