// What generated files share, and how they are written.
import { existsSync, mkdirSync, readFileSync, writeFileSync } from 'node:fs';
import { dirname, join } from 'node:path';
import { stringify } from 'yaml';
import { reasonOf, UserError } from '../base/errors.ts';

export interface GeneratedFile {
  /** Relative to the output folder. */
  path: string;
  content: string;
  /** Users edit it by hand, so it is replaced only on request. */
  isEditable?: boolean;
}

export const EDITABLE = '# Yours to edit. "agent-state-metrics generate" replaces this file only with --force.\n';

/** Prometheus before 3.3 refuses anchors in rule files. Kubernetes reads YAML 1.1, where a bare `no` is false. */
export const yaml = (value: unknown, version: '1.1' | '1.2' = '1.2'): string =>
  stringify(value, { version, lineWidth: 0, aliasDuplicateObjects: false });

/** Says what became of the file. */
export function write({ path, content, isEditable }: GeneratedFile, out: string, force = false): string {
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
