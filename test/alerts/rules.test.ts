import { readdirSync, readFileSync } from 'node:fs';
import { expect, test } from 'vitest';
import { promtool } from '../support/stack.ts';

function yamlIn(folder) {
  const url = new URL(`../../${folder}/`, import.meta.url);
  const names = readdirSync(url).filter((name) => name.endsWith('.yml'));
  return Object.fromEntries(names.map((name) => [`${folder}/${name}`, readFileSync(new URL(name, url), 'utf8')]));
}

const rules = yamlIn('alerts');
const cases = yamlIn('test/alerts');

test('the rule files are valid', async () => {
  const { code, output } = await promtool(['check', 'rules', '--lint-fatal', ...Object.keys(rules)], { files: rules });
  expect(code, output).toBe(0);
});

test.each(Object.keys(cases))('the rules fire and stay silent as %s expects', async (path) => {
  const { code, output } = await promtool(['test', 'rules', path], { files: { ...rules, ...cases } });
  expect(code, output).toBe(0);
});
