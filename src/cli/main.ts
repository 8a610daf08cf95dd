#!/usr/bin/env node
import { forwardHook } from './hook.ts';

async function start(command: string | undefined): Promise<void> {
  // It lists the inherited descriptors, which must come before any is opened here.
  if (command === 'run') await import('./run/descriptors.ts');
  await (await import('./program.ts')).runProgram(process.argv);
}

const [command, ...args] = process.argv.slice(2);
// An agent waits for every hook, so that command must not pay for loading the others.
if (command === 'hook' && !args.includes('--help') && !args.includes('-h')) void forwardHook(args);
else void start(command);
