import { lookUpSession, type SessionFlags } from '../kit/session.ts';
import { jsonLine, screenOf } from '../kit/terminal.ts';
import { pastMoment } from './moment.ts';
import { report } from './report.ts';

interface ExplainFlags extends SessionFlags {
  at?: string;
  json?: boolean;
}

export async function explainCommand(wanted: string, flags: ExplainFlags): Promise<void> {
  const at = flags.at === undefined ? undefined : pastMoment(flags.at, Date.now());
  const session = await lookUpSession(wanted, flags, at);
  process.stdout.write(flags.json ? jsonLine(session) : report(session, screenOf(process.stdout), at));
}
