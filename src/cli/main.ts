#!/usr/bin/env node
const [command, ...args] = process.argv.slice(2);
// An agent waits for every hook, so that command must not pay for loading the others.
if (command === 'hook' && !args.includes('--help') && !args.includes('-h')) {
  void (await import('./hook.ts')).forwardHook(args);
} else {
  await (await import('./program.ts')).runProgram(process.argv);
}

export {};
