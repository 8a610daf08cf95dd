// Works out the change to an agent's settings. With no command, it is the removal of ours.
import { isDeepStrictEqual } from 'node:util';
import type { HookSetup } from '../../agents/kit/agent.ts';
import { asObject, asObjects, asText, type JsonObject } from '../../agents/kit/json.ts';
import { alongside, isOurs, withoutOurs } from './hook-command.ts';
import { faultAt, type SettingsFile } from './settings-file.ts';

export interface Plan {
  /** New values of top-level keys. Undefined removes one. */
  values: Record<string, unknown>;
  changes: string[];
}

const handlersOf = (group: unknown): JsonObject[] => asObjects(asObject(group)?.hooks);

/** Ours is updated where it stands, since an agent may remember which hooks it trusts by their place. */
function planGroups(groups: unknown[], ours: JsonObject | undefined): unknown[] {
  let unplaced = ours;
  const planned = groups.flatMap((group) => {
    if (!handlersOf(group).some((handler) => isOurs(handler.command))) return [group];
    const hooks = (group as { hooks: unknown[] }).hooks.flatMap((handler) => {
      if (!isOurs(asObject(handler)?.command)) return [handler];
      const kept = unplaced ? [{ ...unplaced, ...asObject(handler), command: unplaced.command }] : [];
      unplaced = undefined;
      return kept;
    });
    return hooks.length > 0 ? [{ ...asObject(group), hooks }] : [];
  });
  return unplaced ? [...planned, { hooks: [unplaced] }] : planned;
}

function planHooks(file: SettingsFile, setup: HookSetup, command: string | undefined, plan: Plan): void {
  const before = asObject(file.values.hooks ?? {});
  if (!before) throw faultAt(file, ['hooks'], 'expected an object');
  const after = new Map(Object.entries(before));
  for (const event of new Set([...after.keys(), ...setup.events])) {
    const isWanted = command !== undefined && setup.events.includes(event);
    const groups = after.get(event) ?? [];
    if (!Array.isArray(groups)) {
      if (isWanted) throw faultAt(file, ['hooks', event], 'expected a list');
      continue;
    }
    const planned = planGroups(groups, isWanted ? { type: 'command', command, timeout: setup.timeout } : undefined);
    if (isDeepStrictEqual(planned, groups)) continue;
    if (planned.length > 0) after.set(event, planned);
    else after.delete(event);
    const addOrUpdate = planned.length > groups.length ? 'add' : 'update';
    plan.changes.push(`${isWanted ? addOrUpdate : 'remove'} hook ${event}`);
    plan.values.hooks = after.size > 0 ? Object.fromEntries(after) : undefined;
  }
}

function planStatusLine(file: SettingsFile, key: string, command: string | undefined, plan: Plan): void {
  const before = asObject(file.values[key] ?? {});
  if (!before) throw faultAt(file, [key], 'expected an object');
  const current = asText(before.command);
  const theirs = current === undefined ? undefined : withoutOurs(current);
  // A status line with a blank or missing command was switched off on purpose.
  if (Object.keys(before).length > 0 && !current?.trim()) return;
  const planned = command && theirs ? alongside(command, theirs) : (command ?? theirs);
  if (planned === current) return;
  plan.values[key] = planned && { ...before, type: before.type ?? 'command', command: planned };
  if (theirs) plan.changes.push(command ? `copy the input of ${key}, which prints as before` : `restore ${key}`);
  else plan.changes.push(command ? `set ${key}, which prints nothing` : `remove ${key}`);
}

export function planSettings(file: SettingsFile, setup: HookSetup, command: string | undefined): Plan {
  const plan: Plan = { values: {}, changes: [] };
  planHooks(file, setup, command, plan);
  if (setup.statusLine) planStatusLine(file, setup.statusLine, command, plan);
  return plan;
}
