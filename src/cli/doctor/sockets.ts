// Whether this host can show that a model's response is arriving.
import { reasonOf } from '../../base/errors.ts';
import { readSockets, SOCKET_TOOL } from '../../probes/process/sockets.ts';
import { note, ok, type Remark, type Setting, warning } from './finding.ts';

const RISK = 'A response that takes longer than the hang timeout will read as hung.';

export async function checkSockets({ config, env, now }: Setting): Promise<Remark[]> {
  if (!config.watch_processes) return [note(`Not read, since "watch_processes" is off. ${RISK}`)];
  if (SOCKET_TOOL === undefined) return [note(`They cannot be read on this system. ${RISK}`)];
  try {
    await readSockets([process.pid], now, env);
    return [ok(`${SOCKET_TOOL} shows when a model's response is arriving.`)];
  } catch (error) {
    const fix =
      SOCKET_TOOL === 'ss'
        ? 'Install or update iproute2 (iproute on Fedora and RHEL), and allow netlink sockets in any sandbox.'
        : `Check that "${SOCKET_TOOL} -L 1" runs as this user.`;
    return [warning(`Could not tell, since ${reasonOf(error)}. ${RISK}`, fix)];
  }
}
