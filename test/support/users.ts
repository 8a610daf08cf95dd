// Other users of this host, as processes with their ids. Only root can start those.
import { execFile, spawn, spawnSync } from 'node:child_process';
import { once } from 'node:events';
import { promisify } from 'node:util';
import { onTestFinished } from 'vitest';
import { hostHas } from './host.ts';

export const [ALICE, BOB] = [54_321, 54_322];

const as = (uid: number) => ({ uid, gid: uid, cwd: '/', env: {} });

export const canBeOthers = hostHas(
  'the right to run as other users',
  process.geteuid?.() === 0 && spawnSync(process.execPath, ['-v'], as(BOB)).status === 0,
);

/** Runs a module as the user, and resolves to what it printed. */
export async function runAs(uid: number, code: string, ...args: string[]) {
  return (await promisify(execFile)(process.execPath, ['--input-type=module', '-e', code, ...args], as(uid))).stdout;
}

const FETCH = `
const response = await fetch(process.argv[1], JSON.parse(process.argv[2]));
console.log(JSON.stringify({ status: response.status, text: await response.text() }));`;

export async function fetchAs(uid: number, url: string, init = {}): Promise<{ status: number; text: string }> {
  return JSON.parse(await runAs(uid, FETCH, url, JSON.stringify(init)));
}

const LISTEN = `
let heard = '';
const server = require('node:net').createServer((socket) => socket.on('error', () => {}).on('data', (bytes) => {
  heard += bytes;
  socket.end('HTTP/1.1 200 OK\\r\\nConnection: close\\r\\nContent-Length: 2\\r\\n\\r\\n{}');
}));
server.listen(0, process.argv[1], () => console.log(server.address().port));
process.stdin.resume().on('end', () => server.close(() => console.log(heard)));`;

/** A server of that user's which accepts everything. `heard` stops it, and resolves to all that it was sent. */
export async function listenAs(uid: number, address = '127.0.0.1') {
  const child = spawn(process.execPath, ['-e', LISTEN, address], as(uid));
  onTestFinished(() => void child.kill('SIGKILL'));
  const port = Number((await once(child.stdout, 'data'))[0]);
  const heard = async () => {
    child.stdin.end();
    return (await child.stdout.toArray()).join('').trim();
  };
  return { port, url: `http://127.0.0.1:${port}`, heard, child };
}
