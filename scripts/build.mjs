// Compiles src/ to dist/ and copies the files that are served as they are.
import { spawnSync } from 'node:child_process';
import { chmodSync, cpSync } from 'node:fs';
import { fileURLToPath } from 'node:url';

process.chdir(fileURLToPath(new URL('..', import.meta.url)));
const statuses = ['.', 'src/wall/browser'].map(
  (project) =>
    spawnSync(process.execPath, ['node_modules/typescript/bin/tsc', '-p', project], { stdio: 'inherit' }).status,
);
cpSync('src', 'dist', { recursive: true, filter: (path) => !/\.ts$|tsconfig\.json$/.test(path) });
chmodSync('dist/cli/main.js', 0o755);
if (statuses.some((status) => status !== 0)) process.exit(1);
