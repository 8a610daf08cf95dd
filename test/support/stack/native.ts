import { spawn } from 'node:child_process';
import { once } from 'node:events';
import { symlinkSync } from 'node:fs';
import { type AddressInfo, createServer } from 'node:net';
import { join } from 'node:path';
import { append, scratchFolder } from '../files.ts';
import { until } from '../until.ts';
import { obtain, obtainCurrent, type Program } from './obtain.ts';
import type { Files, Release, Runtime, ServerName, ToolName } from './runtime.ts';

const PROGRAMS: Record<ServerName | ToolName, Program> = {
  prometheus: { names: ['prometheus'], packages: ['prometheus'] },
  promtool: { names: ['promtool'], packages: ['prometheus', 'promtool'] },
  alertmanager: { names: ['alertmanager', 'prometheus-alertmanager'], packages: ['prometheus-alertmanager'] },
  'victoria-metrics': { names: ['victoria-metrics'], packages: ['victoria-metrics'] },
  amtool: { names: ['amtool'], packages: ['prometheus-alertmanager'] },
};

/** VictoriaMetrics does not say which port it got for port 0. */
async function freeAddress() {
  const server = createServer();
  await once(server.listen(0, '127.0.0.1'), 'listening');
  const { port } = server.address() as AddressInfo;
  await once(server.close(), 'close');
  return `127.0.0.1:${port}`;
}

async function launch(release: Release, name: ServerName | ToolName, args: string[], files: Files) {
  const { path, root } = await (release === 'current' ? obtainCurrent : obtain)(PROGRAMS[name]);
  const cwd = scratchFolder();
  if (root) symlinkSync(join(root, 'usr'), join(cwd, 'usr'));
  for (const [file, content] of Object.entries(files)) append(join(cwd, file), content);
  const child = spawn(path, args, { cwd });
  const chunks: Buffer[] = [];
  for (const stream of [child.stdout, child.stderr]) stream.on('data', (chunk) => chunks.push(chunk));
  await once(child, 'spawn');
  return { child, closed: once(child, 'close'), output: () => Buffer.concat(chunks).toString() };
}

export const native = (release: Release): Runtime => ({
  async serve(name, args, files) {
    const fixed = name === 'victoria-metrics' ? await freeAddress() : undefined;
    const listen = fixed ? `-httpListenAddr=${fixed}` : '--web.listen-address=127.0.0.1:0';
    const { child, closed, output } = await launch(release, name, [...args, listen], files);
    const stop = async () => {
      child.kill('SIGKILL');
      await closed;
    };
    const url = await until(async () => {
      if (child.exitCode !== null) return undefined;
      const address = fixed ?? /Listening on.*address=(127\.0\.0\.1:[1-9]\d*)\s/.exec(output())?.[1];
      if (!address || !(await fetch(`http://${address}/-/ready`)).ok) throw new Error('not ready');
      return `http://${address}`;
    }).catch(() => undefined);
    if (url) return { url, stop };
    await stop();
    throw new Error(`${name} did not start:\n${output()}`);
  },

  async run(name, args, { files = {}, input }) {
    const { child, closed, output } = await launch(release, name, args, files);
    // A tool that exits without reading its input says why in its exit code and output.
    child.stdin.on('error', () => {}).end(input);
    const [code] = await closed;
    return { code, output: output() };
  },

  hostAddress: async (port) => `127.0.0.1:${port}`,
});
