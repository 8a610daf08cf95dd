import { spawnSync } from 'node:child_process';
import { cpSync, mkdirSync, readdirSync, readFileSync, writeFileSync } from 'node:fs';
import { dirname, join } from 'node:path';
import { expect, test } from 'vitest';
import { scratchFolder } from './support/files.ts';
import { inRepository } from './support/generated.ts';

const SRC = inRepository('src');

/** Each folder's level, from the table in the manual. */
const LEVELS = new Map(
  [...readFileSync(inRepository('docs/architecture.md'), 'utf8').matchAll(/^\| (\d) \| `(\w+)` \|/gm)].map(
    ([, level, folder]) => [folder, Number(level)],
  ),
);

/** Lints one file for each import under the project's own config, and gives the files that were refused. */
function refused(imports: Record<string, string>) {
  const project = scratchFolder();
  cpSync(inRepository('biome.json'), join(project, 'biome.json'));
  for (const [file, code] of Object.entries(imports)) {
    mkdirSync(dirname(join(project, file)), { recursive: true });
    writeFileSync(join(project, file), `${code}\n`);
  }
  const flags = ['--vcs-enabled=false', '--max-diagnostics=none', '--reporter=github'];
  const { stdout } = spawnSync(inRepository('node_modules/.bin/biome'), ['lint', ...flags], { cwd: project });
  return [...String(stdout).matchAll(/noRestrictedImports,file=(?:.*?\/)?(src\/[^,]+)/g)]
    .map(([, file]) => file)
    .sort();
}

test('the manual gives every folder a level', () => {
  expect([...LEVELS.keys()].sort()).toEqual(readdirSync(SRC).sort());
});

test('the linter refuses every import that does not go down, types included', () => {
  const pairs = [...LEVELS.keys()].flatMap((from) =>
    [...LEVELS.keys()].flatMap((to) => (from === to ? [] : [[from, to]])),
  );
  const isAllowed = ([from, to]) => (LEVELS.get(from) === 1 ? to === 'events' : LEVELS.get(to) < LEVELS.get(from));
  const fileOf = ([from, to]) => `src/${from}/inner/${to}.ts`;
  const imports = pairs.map((pair) => [fileOf(pair), `export type { Thing } from '../../${pair[1]}/thing.ts';`]);
  const expected = pairs.filter((pair) => !isAllowed(pair)).map(fileOf);
  expect(refused(Object.fromEntries(imports))).toEqual(expected.sort());
});

test('the linter refuses a lazy import that goes up, and a look inside the scanner', () => {
  const imports = {
    'src/fold/lazy.ts': "await import('../cli/main.ts');",
    'src/ingest/inside.ts': "export * from './json/tape.ts';",
    'src/server/inside.ts': "export * from '../ingest/json/wasm/layout.ts';",
  };
  expect(refused(imports)).toEqual(Object.keys(imports));
});

test('no folders import each other in a circle, at any depth', () => {
  const imported = new Map<string, Set<string>>();
  for (const file of readdirSync(SRC, { recursive: true, encoding: 'utf8' }).filter((name) => name.endsWith('.ts'))) {
    const from = dirname(file);
    const paths = readFileSync(join(SRC, file), 'utf8').matchAll(/(?:from |import\()'(\.[^']+)'/g);
    const folders = [...paths].map(([, path]) => dirname(join(from, path))).filter((to) => to !== from);
    imported.set(from, new Set([...(imported.get(from) ?? []), ...folders]));
  }
  const reachable = (start: string) => {
    const folders = new Set(imported.get(start));
    for (const folder of folders) for (const next of imported.get(folder) ?? []) folders.add(next);
    return folders;
  };
  expect(reachable('cli')).toContain('events');
  expect([...imported.keys()].filter((folder) => reachable(folder).has(folder))).toEqual([]);
});
