#!/usr/bin/env node
import { forwardHook } from './hook.ts';

const [command, ...args] = process.argv.slice(2);
// An agent waits for every hook, so that command must not pay for loading the others.
if (command === 'hook' && !args.includes('--help') && !args.includes('-h')) void forwardHook(args);
else void import('./program.ts').then(({ runProgram }) => runProgram(process.argv));
