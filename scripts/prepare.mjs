// npm runs this before it packs and after it installs. Only `npm pack` in a fresh clone has no compiler yet.
import { existsSync } from 'node:fs';

await import(existsSync('node_modules/typescript') ? './build.mjs' : './setup.mjs');
