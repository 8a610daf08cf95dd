// Packs what `run` and `hook` need, which is no node_modules, for a CI job to fetch or an image to copy.
import { execFileSync } from 'node:child_process';
import { createHash } from 'node:crypto';
import { readFileSync } from 'node:fs';
import { resolve } from 'node:path';
import { fileURLToPath } from 'node:url';

const archive = resolve(process.argv[2] ?? 'agent-state-metrics-bundle.tar.gz');
const root = fileURLToPath(new URL('..', import.meta.url));
execFileSync('tar', ['-czf', archive, '-C', root, 'package.json', 'LICENSE', 'dist/cli'], { stdio: 'inherit' });
console.log(`${createHash('sha256').update(readFileSync(archive)).digest('hex')}  ${archive}`);
