// Works out the change to an agent's settings: what to install, or the removal of ours.
import type { JSONPath } from 'jsonc-parser';
import type { HookSetup, StatusLine } from '../../agents/kit/agent.ts';
import { asObject, asText, type JsonObject } from '../../agents/kit/json.ts';
import {
  alongside,
  commandOf,
  type Forwarder,
  forwarderIn,
  isOurs,
  quote,
  withForwarder,
  withoutOurs,
} from './hook-command.ts';
import type { Edit } from './json-edit.ts';
import { faultAt, type SettingsFile } from './settings-file.ts';

export interface Plan {
  /** To be made in order. */
  edits: Edit[];
  changes: string[];
}

/** The forwarder that is wanted in place of an installed one, or where there is none. */
export type Wanted = (installed?: Omit<Forwarder, 'agent'>) => Forwarder;

const listOf = (value: unknown): unknown[] => (Array.isArray(value) ? value : []);
const handlersOf = (group: unknown): unknown[] => listOf(asObject(group)?.hooks);
const commandIn = (handler: unknown): unknown => asObject(handler)?.command;

/** The forwarder in the first of our hooks. */
export function installedIn({ values }: SettingsFile): ReturnType<typeof forwarderIn> {
  const handlers = Object.values(asObject(values.hooks) ?? {}).flatMap((groups) => listOf(groups).flatMap(handlersOf));
  const command = handlers.map(commandIn).find(isOurs);
  return command === undefined ? undefined : forwarderIn(command);
}

/** One of our commands, brought up to date or left with only the user's part. */
function revised(file: SettingsFile, path: JSONPath, command: string, wanted: Wanted | undefined): string {
  const installed = forwarderIn(command);
  const result = wanted ? installed && withForwarder(command, wanted(installed)) : withoutOurs(command);
  if (result !== undefined && (wanted || !isOurs(result))) return result;
  throw faultAt(file, path, 'this command was edited, and the part that setup wrote has to be taken out by hand');
}

/** The edits within a list or an object. Where they remove all its members, it goes itself. */
function within(path: JSONPath, members: Edit[][]): Edit[] {
  const isRemoval = ([edit]: Edit[]): boolean => edit?.path.length === path.length + 1 && edit.value === undefined;
  if (members.length > 0 && members.every(isRemoval)) return [{ path }];
  // The last first, since a removal moves those that follow.
  return members.toReversed().flat();
}

/** Ours are updated where they stand, since an agent may remember which hooks it trusts by their place. */
function reviseGroups(file: SettingsFile, event: string, groups: unknown[], wanted: Wanted | undefined): Edit[] {
  const reviseGroup = (group: unknown, groupIndex: number): Edit[] => {
    const list = ['hooks', event, groupIndex, 'hooks'];
    const handlers = handlersOf(group).map((handler, index): Edit[] => {
      const [command, path] = [commandIn(handler), [...list, index, 'command']];
      const value = isOurs(command) ? revised(file, path, command, wanted) : command;
      if (value === command) return [];
      return [value === '' ? { path: [...list, index] } : { path, value }];
    });
    const edits = within(list, handlers);
    return edits[0]?.path === list ? [{ path: list.slice(0, -1) }] : edits;
  };
  return within(['hooks', event], groups.map(reviseGroup));
}

function planHooks(file: SettingsFile, setup: HookSetup, wanted: Wanted | undefined): Plan {
  const hooks = asObject(file.values.hooks ?? {});
  if (!hooks) throw faultAt(file, ['hooks'], 'expected an object');
  const events = Object.keys(hooks);
  const revisions = events.map((event) => reviseGroups(file, event, listOf(hooks[event]), wanted));
  const edits = within(['hooks'], revisions);
  const revisedEvents = events.filter((_, index) => revisions[index]?.length);
  const changes = revisedEvents.map((event) => `${wanted ? 'update' : 'remove'} hook ${event}`);
  if (!wanted) return { edits, changes };

  const group = { hooks: [{ type: 'command', command: commandOf(wanted(installedIn(file))), timeout: setup.timeout }] };
  const added: Record<string, JsonObject[]> = {};
  for (const event of setup.events) {
    const groups = hooks[event] ?? [];
    if (!Array.isArray(groups)) throw faultAt(file, ['hooks', event], 'expected a list');
    if (groups.flatMap(handlersOf).map(commandIn).some(isOurs)) continue;
    changes.push(`add hook ${event}`);
    if (hooks[event]) edits.push({ path: ['hooks', event, groups.length], value: group });
    else added[event] = [group];
  }
  if (!file.values.hooks) edits.push({ path: ['hooks'], value: added });
  else edits.push(...Object.entries(added).map(([event, value]) => ({ path: ['hooks', event], value })));
  return { edits, changes };
}

/**
 * Any status line takes hints out of the agent's footer, so ours prints them. It is added only with the first hooks: a
 * person who deletes it does not get it back.
 */
function planStatusLine(file: SettingsFile, { key, hints }: StatusLine, wanted: Wanted | undefined): Plan {
  const settings = asObject(file.values[key] ?? {});
  if (!settings) throw faultAt(file, [key], 'expected an object');
  const printHints = `echo ${quote(hints)}; `;
  if (wanted && file.values[key] === undefined && !installedIn(file)) {
    const value = { type: 'command', command: printHints + commandOf(wanted()) };
    const change = `add ${key}, for the quota and the window's size. It prints "${hints}" in place of the footer's hints`;
    return { edits: [{ path: [key], value }], changes: [change] };
  }
  const current = asText(settings.command);
  // A status line with a blank or missing command was switched off on purpose.
  if (!current?.trim()) return { edits: [], changes: [] };
  const path = [key, 'command'];
  const edit = (value: string, change: string): Plan =>
    value === current ? { edits: [], changes: [] } : { edits: [{ path, value }], changes: [change] };

  if (!wanted) {
    const theirs = isOurs(current) ? revised(file, path, current.replace(printHints, ''), undefined) : current;
    return theirs === '' ? { edits: [{ path: [key] }], changes: [`remove ${key}`] } : edit(theirs, `restore ${key}`);
  }
  if (withoutOurs(current) === '') {
    return edit(printHints + revised(file, path, current, wanted), `print the hints that the blank ${key} hides`);
  }
  if (isOurs(current)) return edit(revised(file, path, current, wanted), `update ${key}`);
  const copying = alongside(commandOf(wanted(installedIn(file))), current);
  return edit(copying, `copy the input of ${key}, which prints as before`);
}

export function planSettings(file: SettingsFile, setup: HookSetup, wanted: Wanted | undefined): Plan {
  const plans = [planHooks(file, setup, wanted)];
  if (setup.statusLine) plans.push(planStatusLine(file, setup.statusLine, wanted));
  return { edits: plans.flatMap((plan) => plan.edits), changes: plans.flatMap((plan) => plan.changes) };
}
