import { test } from 'vitest';
import { expectGeneratedEnding } from '../support/generated.ts';
import { configurationReference } from './configuration-reference.ts';
import { metricsReference } from './metrics-reference.ts';

test('the generated docs/metrics.md lists exactly the catalogue', () => {
  expectGeneratedEnding('docs/metrics.md', metricsReference());
});

test('the generated docs/configuration.md lists exactly the schema', () => {
  expectGeneratedEnding('docs/configuration.md', configurationReference());
});
