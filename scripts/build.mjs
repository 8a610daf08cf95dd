// Builds dist/: the command, the scanner and the wall.
import { spawnSync } from 'node:child_process';
import { chmodSync, cpSync, readdirSync, statSync } from 'node:fs';
import { join } from 'node:path';
import { fileURLToPath } from 'node:url';

process.chdir(fileURLToPath(new URL('..', import.meta.url)));
const modified = (path) => statSync(path, { throwIfNoEntry: false })?.mtimeMs ?? 0;

const steps = [['node_modules/typescript/bin/tsc', '-p', 'src/wall/browser']];
const [SCANNER, WASM] = ['src/ingest/json/wasm', 'dist/ingest/scan.wasm'];
if (readdirSync(SCANNER).some((name) => modified(WASM) < modified(join(SCANNER, name)))) {
  const options = '-O3 --enable simd --runtime stub --noAssert --use abort= --initialMemory 1'.split(' ');
  steps.push(['node_modules/assemblyscript/bin/asc.js', join(SCANNER, 'scan.ts'), '-o', WASM, ...options]);
}

const statuses = steps.map((args) => spawnSync(process.execPath, args, { stdio: 'inherit' }).status);
cpSync('src/wall/browser', 'dist/wall/browser', { recursive: true, filter: (path) => !/\.ts$|\.json$/.test(path) });
await (await import('./bundle.mjs')).bundle();
chmodSync('dist/cli/main.js', 0o755);
if (statuses.some((status) => status !== 0)) process.exit(1);
