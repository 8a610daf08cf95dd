import { readdirSync } from 'node:fs';
import { expect, test } from 'vitest';
import { defaultConfig } from '../../src/config/schema.ts';
import { generatedFiles } from '../../src/generate/files.ts';
import { expectGenerated, inRepository } from '../support/generated.ts';

const files = generatedFiles(defaultConfig().alerts);

test.each(files)('$path is what generate writes', ({ path, content }) => expectGenerated(path, content));

test('alerts/ holds nothing else', () => {
  const committed = readdirSync(inRepository('alerts')).map((name) => `alerts/${name}`);
  expect(files.map((file) => file.path)).toEqual(expect.arrayContaining(committed));
});
