// Approvals. A rollout shows none, only the policy and the call that it may hold.
import { asObject, type JsonObject } from '../kit/json.ts';
import { isChild, type Row, type Thread } from './state.ts';

const COMMANDS: ReadonlySet<unknown> = new Set(['exec', 'exec_command', 'shell_command', 'shell', 'local_shell']);
const ESCALATIONS: ReadonlySet<unknown> = new Set(['require_escalated', 'with_additional_permissions']);
/** `exec` takes JavaScript, so an argument's name may be quoted or bare. */
const ESCALATES = /\bsandbox_permissions["']?\s*:\s*["'`](?:require_escalated|with_additional_permissions)/;
const MAY_BE_HELD = /\btools\.(?:apply_patch|request_permissions|mcp__\w+)\(/;

function askedAbout(context: JsonObject): Thread['asksAbout'] {
  const policy = context.approval_policy ?? 'never';
  if (policy === 'never' || (context.approvals_reviewer ?? 'user') !== 'user') return undefined;
  if (policy === 'untrusted') return 'any_command';
  const hasNoSandbox =
    asObject(context.sandbox_policy)?.type === 'danger-full-access' ||
    asObject(context.permission_profile)?.type === 'disabled';
  if (hasNoSandbox || asObject(asObject(policy)?.granular)?.sandbox_approval === false) return undefined;
  return policy === 'on-failure' ? 'any_command' : 'escalations';
}

export function notePolicy({ payload, thread }: Row): void {
  thread.mayAsk = (payload.approval_policy ?? 'never') !== 'never';
  thread.asksAbout = askedAbout(payload);
}

/** Whether a person is `likely` to be asked about a call, or it is merely `possible`. */
export function chanceOfPrompt(
  { asksAbout }: Thread,
  tool: string | undefined,
  input: JsonObject | undefined,
  script = '',
): 'likely' | 'possible' | undefined {
  if (asksAbout === undefined) return undefined;
  const escalates =
    ESCALATIONS.has(input?.sandbox_permissions) || input?.with_escalated_permissions === true || ESCALATES.test(script);
  // A patch that needs no approval is applied at once.
  if (escalates || tool === 'apply_patch' || tool === 'request_permissions') return 'likely';
  const isHeld =
    tool?.startsWith('mcp__') || MAY_BE_HELD.test(script) || (asksAbout === 'any_command' && COMMANDS.has(tool));
  return isHeld ? 'possible' : undefined;
}

/**
 * Only a hook shows that Codex asks for approval, and only the rollout shows that it has moved on. A rollout does not
 * repeat the hook's id for a call, so a thread has one request however many calls wait.
 */
export function approvalOf(thread: string): string {
  return `approval:${thread}`;
}

/** Once all of a thread's calls have returned, none of them waits for a person. */
export function closeApproval({ thread, scope, emit }: Row): void {
  if (!thread.mayAsk || thread.turn === undefined || thread.tools.length > 0) return;
  // `activity` goes by time, so a row that is read late cannot close a newer request. But it answers every request.
  const isAlone = !isChild(thread) && thread.children.length === 0 && thread.questions.length === 0;
  const { session, time } = scope;
  if (isAlone) emit({ type: 'activity', session, time, state: 'busy' });
  else emit({ type: 'input_resolved', ...scope, request: approvalOf(thread.id) });
}

/** The hook also fires when the automatic reviewer decides, and then nobody is asked. */
export function noteReview({ thread, scope, emit }: Row): void {
  if (thread.role === 'auxiliary') emit({ type: 'input_resolved', ...scope, kind: 'permission' });
}
