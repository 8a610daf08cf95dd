// Compiles src/ to dist/ and copies the files that are served as they are.
import { spawnSync } from 'node:child_process';
import { chmodSync, cpSync, statSync } from 'node:fs';
import { fileURLToPath } from 'node:url';

process.chdir(fileURLToPath(new URL('..', import.meta.url)));
const modified = (path) => statSync(path, { throwIfNoEntry: false })?.mtimeMs ?? 0;

const TSC = 'node_modules/typescript/bin/tsc';
const steps = [
  [TSC, '-p', '.'],
  [TSC, '-p', 'src/wall/browser'],
];
const [SCANNER, WASM] = ['src/ingest/wasm/prune.ts', 'dist/ingest/prune.wasm'];
if (modified(WASM) < modified(SCANNER)) {
  const options = '-O3 --enable simd --runtime stub --noAssert --use abort= --initialMemory 16'.split(' ');
  steps.push(['node_modules/assemblyscript/bin/asc.js', SCANNER, '-o', WASM, ...options]);
}

const statuses = steps.map((args) => spawnSync(process.execPath, args, { stdio: 'inherit' }).status);
cpSync('src', 'dist', { recursive: true, filter: (path) => !/\.ts$|tsconfig\.json$|wasm$/.test(path) });
chmodSync('dist/cli/main.js', 0o755);
if (statuses.some((status) => status !== 0)) process.exit(1);
