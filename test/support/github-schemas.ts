// GitHub's published schemas, read once and only when a request needs them. To check another REST route, add it to
// scripts/extract-github-schema.mjs.
import { readFileSync } from 'node:fs';
import { Ajv } from 'ajv';
import { buildClientSchema, graphql } from 'graphql';
import { inRepository } from './generated.ts';

function once(make) {
  let value: unknown;
  return () => {
    value ??= make();
    return value;
  };
}

const published = (path) => JSON.parse(readFileSync(inRepository(path), 'utf8'));
const rest = once(() => published('test/fixtures/github/rest.json'));
const graph = once(() => {
  const introspection = published('node_modules/@octokit/graphql-schema/schema.json');
  return buildClientSchema(introspection.data ?? introspection, { assumeValid: true });
});

/** Inlines references, so that each schema can be compiled alone. */
function inlined(node) {
  if (typeof node !== 'object' || node === null) return node;
  if (Array.isArray(node)) return node.map(inlined);
  if (node.$ref)
    return inlined(
      node.$ref
        .split('/')
        .slice(1)
        .reduce((parent, key) => parent[key], rest()),
    );
  // GitHub means `nullable` to hold for an enum too, where Ajv wants null listed.
  if (node.nullable && node.enum) return { ...node, enum: [...new Set([...node.enum, null])] };
  return Object.fromEntries(Object.entries(node).map(([key, value]) => [key, inlined(value)]));
}

/** The least value that meets a schema. */
function least(schema) {
  if (schema.nullable) return null;
  if (schema.enum) return schema.enum[0];
  if (schema.type !== 'object') return { array: [], integer: 1, boolean: false, string: '' }[schema.type];
  return Object.fromEntries((schema.required ?? []).map((key) => [key, least(schema.properties[key])]));
}

const blanks = {};

/** `fields`, with whatever else the named schema requires. */
export function completed(name: string, fields: object) {
  blanks[name] ??= least(inlined(rest().components.schemas[name]));
  return { ...blanks[name], ...fields };
}

const ajv = new Ajv({ strict: false, validateFormats: false });
const validators = {};

/** What is wrong with a reply to a GET of `route`, or with the parameters that asked for it. */
export function restFaults(route: string, query: URLSearchParams, body: unknown): string[] {
  const { parameters, responses } = rest().paths[route].get;
  validators[route] ??= ajv.compile(inlined(responses[200].content['application/json'].schema));
  const known = inlined(parameters);
  const faults = [...query].flatMap(([name, value]) => {
    const schema = known.find((each) => each.in === 'query' && each.name === name)?.schema;
    return schema && (schema.enum?.includes(value) ?? true) ? [] : `${route} takes no ${name}=${value}`;
  });
  return validators[route](body) ? faults : [...faults, `${route}: ${ajv.errorsText(validators[route].errors)}`];
}

/** Validates a query, and runs it through the schema, which checks the answer's types too. */
export const runQuery = ({ query, variables }, rootValue) =>
  graphql({ schema: graph(), source: query, variableValues: variables, rootValue });
