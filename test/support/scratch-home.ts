// The product discovers agents under HOME, so no test may see the real one, an agent's variable or a token.
import { mkdtempSync, rmSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { afterAll } from 'vitest';

const KEPT = /^(PATH|CI|TMPDIR|NODE_ENV|VITEST.*|DOCKER_.*|TESTCONTAINERS_.*|UPDATE_GENERATED|FUZZ_ROUNDS|CHROMIUM)$/;
for (const name of Object.keys(process.env)) if (!KEPT.test(name)) delete process.env[name];

const home = mkdtempSync(join(tmpdir(), 'asm-test-'));
process.env.HOME = home;
afterAll(() => rmSync(home, { recursive: true, force: true, maxRetries: 5 }));
