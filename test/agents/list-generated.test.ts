// What is written out from the list of agents, so that a new agent needs no edit outside its folder and that list.
import { posix } from 'node:path';
import { expect, test } from 'vitest';
import { AGENTS } from '../../src/agents/index.ts';
import type { Agent, Discovery } from '../../src/agents/kit/agent.ts';
import { expectGeneratedParts } from '../support/generated.ts';

const DOCUMENTED = AGENTS.filter(({ docs }) => docs).sort((a, b) => a.name.localeCompare(b.name));

/** The folders that are searched in the agent's usual homes, relative to the user's. */
function sessionFolders({ discovery }: Agent) {
  const homes = discovery?.homes('~', {}).slice(0, discovery.mountedHomes ?? 1) ?? [];
  const folders = discovery?.folders.filter((folder) => !discovery.hostFolders?.includes(folder));
  return homes.flatMap((home) => folders.map((folder) => posix.relative('~', posix.join(home, folder))));
}

/** The default paths, then the one that each environment variable adds. The variables are those that `paths` reads. */
function withVariables(paths: Discovery['homes']) {
  const variables = new Set<string>();
  const defaults = paths('~', new Proxy({}, { get: (_, name: string) => void variables.add(name) }));
  return [...new Set([...defaults, ...[...variables].flatMap((name) => paths('~', { [name]: `$${name}` }))])];
}

function placesOf({ discovery, database }: Agent, home: string, env) {
  const { folders = [], files = [] } = database?.places(home, env) ?? {};
  const homes = [...(discovery?.homes(home, env) ?? []), ...(discovery?.movedFolders?.(home, env) ?? [])];
  // A variable that names a file may give its whole path.
  return [...homes, ...folders, ...files.map((file) => posix.basename(file))];
}

const listed = (paths: string[]) => paths.map((path) => `\`${path}\``).join(', ');
const table = (head: string[], rows: string[][]) =>
  [head, head.map(() => '---'), ...rows].map(
    (cells) => `|${cells.map((cell) => (cell ? ` ${cell} |` : ' |')).join('')}`,
  );

test('every agent has docs, with four cells for each channel', () => {
  expect(AGENTS.filter(({ docs }) => !docs).map(({ name }) => name)).toEqual(['native']);
  for (const row of DOCUMENTED.flatMap(({ docs }) => docs.channels)) expect(row.split('|'), row).toHaveLength(4);
});

test("the generated mounts of docker-compose.yml are the agents' session folders", () => {
  const folders = DOCUMENTED.flatMap(sessionFolders);
  expectGeneratedParts('docker-compose.yml', {
    folders: folders.map((folder) => `- ${folder}`),
    mounts: folders.map((folder) => `- ~/${folder}:/home/agent/${folder}:ro`),
  });
});

test('the generated tables of docs/agents.md list every agent', () => {
  const formats = DOCUMENTED.map((agent) => [
    listed([agent.name]),
    listed(withVariables((home, env) => placesOf(agent, home, env))) || 'Nowhere',
    listed(sessionFolders(agent).map((folder) => `~/${folder}`)),
    agent.docs.checkedAgainst,
  ]);
  const channels = DOCUMENTED.flatMap(({ docs }) =>
    docs.channels.map((row, index) => [index === 0 ? docs.title : '', ...row.split('|').map((cell) => cell.trim())]),
  );
  expectGeneratedParts('docs/agents.md', {
    formats: table(['Format', 'Looked for in', 'Mounted by Compose', 'Checked against'], formats),
    channels: table(['Agent', 'Channel', 'Set-up', 'Gives', 'Cannot see'], channels),
  });
});

test('the generated table of docs/reporting.md lists every agent that has hooks', () => {
  const rows = DOCUMENTED.filter(({ hooks }) => hooks).map(({ name, hooks }) => [
    listed([name]),
    listed(withVariables((home, env) => [hooks.file(home, env)])),
    hooks.nextStep,
  ]);
  expectGeneratedParts('docs/reporting.md', {
    hooks: table(['Agent', 'File, or where a variable moves it', 'Then'], rows),
  });
});
