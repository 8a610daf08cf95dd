// Which tool calls are deliberate waits.
import type { ParkKind } from '../../events/event.ts';
import { asSeconds, type JsonObject } from '../kit/json.ts';

export interface Wait {
  kind: ParkKind;
  deadline_seconds?: number;
}

/** `exec` takes JavaScript, so an argument's name may be quoted or bare. */
const INNER_CALL = /\btools\.(\w+)\(/g;
const TYPES_SOMETHING = /\bchars["']?\s*:\s*(?!\s|""|''|``)/;
const YIELD_TIME = /\byield_time_ms["']?\s*:\s*([\d_]+)/g;

function waitOf(kind: ParkKind, milliseconds: unknown): Wait {
  return { kind, deadline_seconds: asSeconds(milliseconds, 1000) };
}

/** How long a script's calls may take in all, if it says. */
export function millisecondsAllowedIn(script: string): number | undefined {
  const yields = [...script.matchAll(YIELD_TIME)].map(([, digits = '']) => Number(digits.replaceAll('_', '')));
  return yields.length > 0 ? yields.reduce((sum, each) => sum + each) : undefined;
}

/** A script waits when all that it does is poll running commands. */
export function waitInScript(script: string): Wait | undefined {
  if (!script.includes('tools.write_stdin(') || TYPES_SOMETHING.test(script)) return undefined;
  if ([...script.matchAll(INNER_CALL)].some(([, tool]) => tool !== 'write_stdin')) return undefined;
  return waitOf('poll', millisecondsAllowedIn(script));
}

export function waitInCall(tool: string | undefined, input: JsonObject = {}): Wait | undefined {
  if (tool === 'sleep') return waitOf('sleep', input.duration_ms);
  if (tool === 'wait_agent') return waitOf('poll', input.timeout_ms);
  if (tool === 'wait' && !input.terminate) return waitOf('poll', input.yield_time_ms ?? input.timeout_ms);
  if (tool === 'write_stdin' && !input.chars) return waitOf('poll', input.yield_time_ms);
  return undefined;
}
