import { join } from 'node:path';
import { expect, test } from 'vitest';
import { loadConfig } from '../../src/config/load.ts';
import { append, scratchFolder } from '../support/files.ts';

const githubOf = (text, flags = {}) => loadConfig(append(join(scratchFolder(), 'config.yml'), text), flags).github;

test.each(['github:\n', 'github:\n  # repositories: [acme/app]\n'])('%j turns the probe on', (text) => {
  expect(githubOf(text)).toMatchObject({ url: 'https://github.com', repositories: [] });
});

test.each(['', 'alerts:\n'])('%j leaves the probe off', (text) => {
  expect(githubOf(text)).toBeUndefined();
});
