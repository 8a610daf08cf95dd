// The cases in test/fixtures/real-silences. Each is one moment of a published session, judged from its files alone.
import { mkdirSync, mkdtempSync, readFileSync, rmSync, writeFileSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { dirname, join } from 'node:path';
import { replay } from '../../src/collector/replay/replay.ts';
import { defaultConfig } from '../../src/config/schema.ts';
import { fixture } from '../../test/support/recordings.ts';

export interface RealSilence {
  name: string;
  agent: string;
  kind: string;
  /** Whether files alone can tell it from its opposite. */
  decidable: boolean;
  /** Contents, by path under the home folder. */
  files: Record<string, string>;
  at: string;
  session: string;
  /** The right statuses, each as `status` or `status:stall_reason`. */
  want: string[];
}

/** With fewer, a case has been lost and the figures would mislead. */
const LEAST_CASES = 251;
const config = defaultConfig();

export function realSilences(): RealSilence[] {
  const path = fixture('real-silences/cases.jsonl');
  const lines = readFileSync(path, 'utf8').trimEnd().split('\n');
  if (lines.length < LEAST_CASES) throw new Error(`Missing fixture: ${path} has only ${lines.length} cases`);
  return lines.map((line) => JSON.parse(line));
}

/** The status that `replay` gives, spelled as in `want`. */
export async function statusOf({ name, files, at, session }: RealSilence): Promise<string> {
  const home = mkdtempSync(join(tmpdir(), 'real-silence-'));
  try {
    for (const [path, content] of Object.entries(files)) {
      mkdirSync(dirname(join(home, path)), { recursive: true });
      writeFileSync(join(home, path), content);
    }
    const { snapshot } = await replay([home], { config, at: Date.parse(at) });
    const view = snapshot.sessions.find(({ id }) => id === session);
    if (!view) throw new Error(`${name}: its session was not seen`);
    return [view.status, view.stall_reason].filter(Boolean).join(':');
  } finally {
    rmSync(home, { recursive: true });
  }
}
