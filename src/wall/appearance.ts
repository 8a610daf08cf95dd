// How each status looks and reads. The wall, the terminal and the dashboards all take it from here.
import type { StallReason, Status } from '../fold/session.ts';
import type { Cause } from '../fold/status.ts';

/** Each has a sign of its own, so that colour is never the only cue. */
export const STATUS_LOOKS: Record<Status, { title: string; colour: string; sign: string }> = {
  needs_input: { title: 'Needs input', colour: '#f5a524', sign: '?' },
  stalled: { title: 'Stalled', colour: '#f0505a', sign: '!' },
  ready: { title: 'Ready', colour: '#34b869', sign: '✓' },
  working: { title: 'Working', colour: '#4d94ff', sign: '●' },
  idle: { title: 'Idle', colour: '#8b93a3', sign: '○' },
};

export interface Advice {
  what: string;
  todo: string;
}

export const STALL_ADVICE: Record<StallReason, Advice> = {
  hung: { what: 'Hung: silent in mid-turn', todo: 'Interrupt it and prompt it again.' },
  looping: { what: 'Looping: one call fails again and again', todo: 'Interrupt it and tell it what to try instead.' },
  died: { what: 'Died with work open', todo: 'Resume it, or dismiss it.' },
  failed: { what: 'Failed', todo: 'Read its last error, then retry.' },
  never_booted: { what: 'Never booted', todo: 'Check its login, flags and input.' },
  park_overdue: { what: 'Its wake is overdue', todo: 'Prompt it to carry on.' },
  unfinished_pr: { what: 'Unfinished pull request', todo: 'Send it back to finish the job.' },
};

/** Where a session has a cause, this takes the place of what its status or stall reason would say. */
export const CAUSE_ADVICE: Record<Cause, Advice> = {
  unseen_prompt: { what: 'Probably wants permission', todo: 'Answer its prompt. If there is none, the tool froze.' },
  suspended: { what: 'Suspended with work open', todo: 'Bring it back with fg in its terminal.' },
  usage_limit: { what: 'Its usage limit has reset', todo: 'Resume it: it will not go on by itself.' },
  job_timed_out: { what: 'Its job timed out', todo: "Read the job's log, and run it again." },
  job_vanished: { what: 'Its job stopped reporting', todo: "Check the job's runner, and run it again." },
  queued_notice: { what: 'A notice has not been delivered', todo: 'Prompt it to carry on.' },
  tool_printing: { what: 'Its tool is still printing', todo: 'Interrupt the tool if it will never end.' },
  tool_computing: { what: 'Its tool is still computing', todo: 'Interrupt the tool if it will never end.' },
};
