// The same shell line must end the same way with and without `run`. In each, `$RUN` is either that or nothing.
import { spawn } from 'node:child_process';
import { text } from 'node:stream/consumers';
import { expect, onTestFinished, test } from 'vitest';
import { MAIN } from '../support/cli.ts';
import { startCollector } from '../support/collector.ts';
import { scratchFolder } from '../support/files.ts';
import { killGroup } from '../support/processes.ts';

const IGNORED = 'grep SigIgn /proc/self/status';
const ONCE_UP = 'until [ -s out ]; do sleep 0.05; done';

function outputOf(line: string, RUN: string) {
  const cwd = scratchFolder();
  const env = { PATH: process.env.PATH, HOME: cwd, RUN, 'odd.name': 'kept' };
  const shell = spawn('bash', ['--norc', '-c', `${line}; echo "ended $?"`], { cwd, env, detached: true });
  onTestFinished(() => killGroup(shell));
  return text(shell.stdout);
}

const ANYWHERE = [
  ['a descriptor for writing', `$RUN sh -c 'echo result >&3' 3>out; cat out`, 'result'],
  ['descriptors with gaps', `echo in >a; $RUN bash -c 'cat <&7 >&12; echo far >&200' 7<a 12>b 200>c; cat b c`, 'far'],
  ['a copy of stdout', `$RUN sh -c 'echo copy >&4' 4>&1 >/dev/null | cat`, 'copy'],
  ['process substitution', '$RUN cat <(echo substituted)', 'substituted'],
  [
    'a signal that reports a timeout',
    `$RUN sh -c 'trap "exit 9" ALRM; echo >out; while sleep 0.05; do :; done' & ${ONCE_UP}; kill -ALRM $!; wait $!`,
    'ended 9',
  ],
  [
    'output that follows the exit',
    `$RUN sh -c '(until [ -e go ]; do sleep 0.05; done; echo late) & echo early' >out; touch go; until grep -q late out; do sleep 0.05; done; cat out`,
    'early\nlate',
  ],
  ['much output around the exit', `$RUN sh -c 'seq 2000000 &' | cksum`, 'ended 0'],
  ['nohup, with every variable', `echo | nohup $RUN printenv odd.name`, 'kept'],
  ['a deleted working folder', 'mkdir gone; cd gone; rmdir ../gone; $RUN echo here', 'here'],
  ['a missing command under nohup', 'nohup $RUN no-such-agent', 'ended 127'],
];

const ON_LINUX = [
  ['a real-time signal', `$RUN bash -c 'kill -s RTMIN+1 $$'`, 'ended 163'],
  ['no descriptor of ours', '$RUN ls /proc/self/fd 5</dev/null', '5'],
  ['a pipe on a low descriptor', `$RUN sh -c 'cat <&3' 3< <(echo piped)`, 'piped'],
  ['both ends of a pipe', `exec 3< <(:); exec 4>/proc/self/fd/3; $RUN sh -c 'echo token >&4; head -1 <&3'`, 'token'],
  [
    'a pipe that is closed early',
    `mkfifo p; (cat p; touch go) & $RUN sh -c 'exec 3>&-; until [ -e go ]; do sleep 0.05; done' 3>p`,
    'ended 0',
  ],
  ['no ignored signal', `$RUN ${IGNORED} </dev/null`, '0000000000000000'],
  ['trapped signals', `trap '' HUP INT QUIT TERM USR1 PIPE RTMIN+2; $RUN ${IGNORED}`, '0000000800005207'],
  ['nohup', `nohup $RUN ${IGNORED}`, '0000000000000001'],
  ['a script under nohup', `nohup sh -c '$RUN ${IGNORED}; true'`, '0000000000000001'],
  ['a script in the background', `sh -c '$RUN ${IGNORED}; true' & wait`, '0000000000000006'],
  ['a hangup without nohup', `$RUN sh -c 'echo >out; exec sleep 600' & ${ONCE_UP}; kill -HUP $!; wait $!`, 'ended 129'],
];

test.each([...ANYWHERE, ...(process.platform === 'linux' ? ON_LINUX : [])])('%s', async (_, line, expected) => {
  const { url } = await startCollector();
  const plain = await outputOf(line, '');
  expect(plain).toContain(expected);
  expect(await outputOf(line, `${process.execPath} ${MAIN} run --url ${url} --`)).toBe(plain);
});
