import { readdirSync, readFileSync } from 'node:fs';
import { expect, test } from 'vitest';
import { stringify } from 'yaml';
import { defaultConfig } from '../../src/config/schema.ts';
import { RULE_GROUPS } from '../../src/generate/rules/index.ts';
import { startCollector } from '../support/collector.ts';
import { inRepository } from '../support/generated.ts';
import { promtool } from '../support/stack.ts';

const rules = RULE_GROUPS.flatMap((group) => group.rules(defaultConfig().alerts));
const names = [...new Set(rules.flatMap((rule) => rule.alert ?? []))].sort();

test('every alert has a page that starts with what to do, and the index lists it', async () => {
  const { url } = await startCollector();
  const index = await (await fetch(`${url}/runbooks`)).text();
  expect(readdirSync(inRepository('runbooks')).sort()).toEqual(names.map((name) => `${name}.md`));
  for (const name of names) {
    const response = await fetch(`${url}/runbooks/${name}`);
    const headings = [...(await response.text()).matchAll(/<h[12][^>]*>([\w ]+)/g)].map(([, text]) => text);
    expect(response.headers.get('content-type')).toContain('text/html');
    expect(headings).toEqual([name, 'What to do first', 'Mitigation', 'Meaning', 'Impact', 'Diagnosis']);
    expect(index).toContain(`href="./runbooks/${name}"`);
  }
});

test.each(['AgentUnheardOf', '..%2FREADME', 'AgentStalled.md'])('/runbooks/%s is not found', async (name) => {
  const { url } = await startCollector();
  expect((await fetch(`${url}/runbooks/${name}`)).status).toBe(404);
});

test("every runbook's query is valid PromQL", async () => {
  const queries = names.map((name) => ({
    record: name,
    expr: /```promql\n([^`]+)/.exec(readFileSync(inRepository(`runbooks/${name}.md`), 'utf8'))?.[1],
  }));
  const files = { 'queries.yml': stringify({ groups: [{ name: 'queries', rules: queries }] }) };
  const { code, output } = await promtool(['check', 'rules', 'queries.yml'], { files });
  expect(code, output).toBe(0);
});
