// Takes the README's picture of the wall from the demo. Build first, and run it with tsx.
import { spawn } from 'node:child_process';
import { once } from 'node:events';
import { fileURLToPath } from 'node:url';
import { chromium } from 'playwright-core';
import { chromiumPath } from '../test/support/stack/obtain.ts';

process.chdir(fileURLToPath(new URL('..', import.meta.url)));
const browser = await chromium.launch({ executablePath: await chromiumPath() });
const args = ['dist/cli/main.js', 'demo', '--listen', '127.0.0.1:0'];
const demo = spawn(process.execPath, args, { stdio: ['ignore', 'pipe', 'ignore'] });
try {
  const [greeting] = await once(demo.stdout, 'data');
  const view = { viewport: { width: 1500, height: 940 }, colorScheme: 'dark', reducedMotion: 'reduce' };
  const page = await browser.newPage(view);
  await page.goto(/http:\S+/.exec(greeting)[0]);
  await page.getByText('sessions need you').waitFor();
  await page.screenshot({ path: 'docs/wall.png' });
} finally {
  demo.kill();
  await browser.close();
}
