import { claude } from './claude.ts';
import { codex } from './codex.ts';
import { copilot } from './copilot.ts';
import type { Driver } from './driver.ts';
import { gemini } from './gemini.ts';
import { opencode } from './opencode.ts';
import { pi } from './pi.ts';
import { qwen } from './qwen.ts';

/** By the name that the lists use. */
export const DRIVERS = { claude, codex, copilot, gemini, opencode, pi, qwen } satisfies Record<string, Driver>;

export type Agent = keyof typeof DRIVERS;
