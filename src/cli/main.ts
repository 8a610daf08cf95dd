#!/usr/bin/env node
const { runProgram } = await import('./program.ts');
await runProgram(process.argv);

export {};
