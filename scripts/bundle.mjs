// Bundles the command into dist/cli/. Finding and loading some 500 small modules would take longer than most commands do.
import { readdirSync, readFileSync, rmSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { build } from 'rolldown';

/** Two levels down, as `src/base/package.ts` is, so that its paths hold in both places. */
const FOLDER = 'dist/cli';
const { dependencies, optionalDependencies } = JSON.parse(readFileSync('package.json', 'utf8'));
/** Users install these, so they stay outside. Any other library that src/ imports is bundled. */
const UNBUNDLED = Object.keys({ ...dependencies, ...optionalDependencies });

/** V8 keeps the text in memory, at two bytes a character unless all are ASCII. Names stay, for stack traces. */
const SMALL = { compress: false, mangle: false, codegen: { removeWhitespace: true, asciiOnly: true } };

function licenceOf(folder) {
  const { name, version, license } = JSON.parse(readFileSync(join(folder, 'package.json'), 'utf8'));
  const file = readdirSync(folder).find((each) => /^licen[cs]e/i.test(each));
  return `${name} ${version} (${license})\n\n${file ? readFileSync(join(folder, file), 'utf8') : ''}`;
}

export async function bundle() {
  rmSync(FOLDER, { recursive: true, force: true });
  const { output } = await build({
    input: {
      main: 'src/cli/main.ts',
      'read-worker': 'src/ingest/files/read-worker.ts',
    },
    platform: 'node',
    resolve: { mainFields: ['module', 'main'] },
    external: (id) => UNBUNDLED.some((name) => id === name || id.startsWith(`${name}/`)),
    optimization: { inlineConst: { mode: 'all' } },
    // CommonJS starts sooner, which `hook` needs most.
    output: { dir: FOLDER, format: 'cjs', strict: true, dynamicImportInCjs: false, comments: false, minify: SMALL },
  });
  writeFileSync(join(FOLDER, 'package.json'), '{ "type": "commonjs" }\n');
  const modules = output.flatMap((chunk) => chunk.moduleIds ?? []);
  const packages = new Set(modules.flatMap((id) => /^.*node_modules[\\/](?:@[^\\/]+[\\/])?[^\\/]+/.exec(id) ?? []));
  writeFileSync(join(FOLDER, 'LICENSES.txt'), [...packages].sort().map(licenceOf).join('\n\n'));
}
