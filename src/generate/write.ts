import { existsSync, mkdirSync, readFileSync, writeFileSync } from 'node:fs';
import { dirname, join } from 'node:path';
import { reasonOf, UserError } from '../base/errors.ts';
import { loadConfig } from '../config/load.ts';
import { type GeneratedFile, generatedFiles } from './files.ts';

export interface GenerateFlags {
  out: string;
  config?: string;
  force?: boolean;
}

/** Says what became of the file. */
function write({ path, content, isEditable }: GeneratedFile, { out, force }: GenerateFlags): string {
  const target = join(out, path);
  try {
    if (isEditable && !force && existsSync(target) && readFileSync(target, 'utf8') !== content) {
      return `Kept  ${target}, which differs and may hold your edits. Replace it with --force.`;
    }
    mkdirSync(dirname(target), { recursive: true });
    writeFileSync(target, content);
    return `Wrote ${target}`;
  } catch (error) {
    throw new UserError(`cannot write ${target}: ${reasonOf(error)}.`);
  }
}

export function generateCommand(flags: GenerateFlags): void {
  if (flags.out === '') throw new UserError('--out: expected a folder.');
  for (const file of generatedFiles(loadConfig(flags.config, {}).alerts)) {
    process.stdout.write(`${write(file, flags)}\n`);
  }
}
