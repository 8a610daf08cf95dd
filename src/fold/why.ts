// A verdict in plain words. It decides nothing: the rule is the one that `status` names.
import { evidenceOf, inWords, type Sight } from './evidence.ts';
import type { Why } from './explanation.ts';
import { jobOf } from './jobs.ts';
import type { Moment, ProbeFacts } from './moment.ts';
import type { Excuse, Session } from './session.ts';
import { isDismissed, type Rule, status, type Verdict } from './status.ts';

type Words = [summary: string, next: string];

const LOOK = 'Look at its terminal or its log';
const EXCUSES: Record<Excuse, string> = {
  parked: 'it is waiting on purpose',
  tool_grace: 'its tool is within the time that a tool may take',
  tool_output: 'its tool is still printing',
  cpu: 'its tool is still computing',
};

function over(session: Session): Words {
  if (isDismissed(session))
    return ['It was dismissed, and has done no work since.', 'Nothing. New work brings it back.'];
  if (jobOf(session)?.resolvedAt !== undefined) return ['Its job is over, and a later run has succeeded.', 'Nothing.'];
  const summary = session.ended ? 'The session has ended.' : 'Its process has left, with no work open.';
  return [summary, 'Nothing. Resume it if you have more for it to do.'];
}

function endedBadly(session: Session, { reason, cause }: Verdict): Words {
  const job = jobOf(session);
  const next = "Read the job's log, put the cause right and run it again. A later success resolves this.";
  const code = job?.exit?.code === undefined ? '' : `, with exit code ${job.exit.code}`;
  if (cause === 'job_timed_out') return [`Its job timed out, or was cancelled${code}.`, next];
  if (cause === 'job_vanished') {
    return ['Its job stopped reporting with no exit: it timed out, or its runner is gone or cut off.', next];
  }
  if (job?.isLast && job.exit?.code) return [`Its job ${reason === 'died' ? 'was killed' : 'failed'}${code}.`, next];
  return reason === 'died'
    ? ['Its process is gone, with work still owed.', 'Find out what stopped it, and resume it. Dismiss it if you did.']
    : ['The session ended in failure.', 'Read its last error, put that right and run it again, or dismiss it.'];
}

function asking({ request }: Verdict): Words {
  if (request?.kind === 'suspended') {
    return ['It was suspended in its terminal with work open.', 'Bring it back with fg in that terminal.'];
  }
  return request?.kind === 'permission'
    ? ['It asked for permission, and has had no answer.', 'Go to its terminal, and allow or refuse the call.']
    : ['It asked a question, and has had no answer.', 'Go to its terminal, and answer it.'];
}

function working({ silence, cause }: Verdict, hangTimeout: string): Words {
  if (cause) {
    const doing = EXCUSES[cause === 'tool_printing' ? 'tool_output' : 'cpu'];
    return [
      `A call has been open for over ${hangTimeout}, but ${doing}.`,
      'Nothing, unless it should have ended by now.',
    ];
  }
  if (!silence?.excuse) return ['A turn is open.', 'Nothing. Let it work.'];
  return [
    `Its turn has been silent for over ${hangTimeout}, but ${EXCUSES[silence.excuse]}.`,
    'Nothing. You will be told if it is still silent when that is over.',
  ];
}

function wordsFor(session: Session, verdict: Verdict, { limits }: Moment): Words {
  const [hangTimeout, grace] = [inWords(limits.hang_timeout), inWords(limits.park_grace)];
  const isStalled = verdict.status === 'stalled';
  const byRule: Record<Rule, Words> = {
    1: over(session),
    2: endedBadly(session, verdict),
    3: asking(verdict),
    4: [
      `It was launched, and showed no sign of life for ${inWords(limits.boot_grace)}.`,
      `${LOOK} for a sign-in or a prompt at start-up, then start it again.`,
    ],
    5: [
      'Its usage limit has reset, and it does not resume by itself.',
      isStalled
        ? 'Run it again: nobody is there to resume a headless session.'
        : 'Go to its terminal, and tell it to go on.',
    ],
    6: [
      `It promised to wake, and is over ${grace} late.`,
      `${LOOK}, and prompt it to go on. Dismiss it if the wait is off.`,
    ],
    7: [
      'It is probably at a permission prompt: a tool is open and silent, and a prompt would not show.',
      'Go to its terminal, and allow or refuse the call. If there is no prompt, the tool has frozen: interrupt it.',
    ],
    8: isStalled
      ? [
          `Its turn has been silent for over ${hangTimeout}, and nothing excuses that.`,
          `${LOOK}. Interrupt it and prompt it again, or stop it and resume it.`,
        ]
      : [
          'Its turn was probably interrupted: it went silent with no tool open, and an interrupt would not show.',
          'Nothing, if you interrupted it. Otherwise look at its terminal, since it may have frozen.',
        ],
    9: [
      `The same call has failed ${session.failures?.count} times in a row.`,
      'Interrupt it, and remove the cause or tell it to try another way. Each attempt costs money.',
    ],
    10: working(verdict, hangTimeout),
    11: isStalled
      ? [`A notice that should wake it has waited over ${grace}.`, 'Send it any prompt, which delivers the notice.']
      : ['A notice is about to start its next turn.', 'Nothing. Let it work.'],
    12: [
      'It is waiting on purpose, and the wait is not over.',
      'Nothing. You will be told if it does not go on in time.',
    ],
    13: ['Its last turn failed.', `${LOOK} for the error, put that right and prompt it again.`],
    14: [
      'Its turn is over, and work that it started goes on in the background.',
      'If that is only a server or a watcher, read what it did and prompt it. Otherwise let it finish.',
    ],
    15: [
      'It has stopped, and its pull request is not finished.',
      'Open the pull request, and tell the agent what is left to do. Dismiss it if you will finish that yourself.',
    ],
    16: ['It has stopped, and its pull request is ready for a person.', 'Review or merge the pull request.'],
    17: ['No turn is open, and it is waiting for nothing.', 'Read what it did, and prompt it if you have more for it.'],
  };
  return byRule[verdict.rule];
}

function doubtAbout({ isInferred, rule }: Verdict): string {
  if (!isInferred) return '';
  return rule === 7 || rule === 8 ? ' This is inferred.' : ' This is inferred: nothing marked the end of its turn.';
}

export function whyOf(session: Session, probes: ProbeFacts, moment: Moment, sight: Sight): Why {
  const verdict = status(session, probes, moment);
  const [summary, next] = wordsFor(session, verdict, moment);
  return {
    rule: verdict.rule,
    summary: summary + doubtAbout(verdict),
    evidence: evidenceOf(session, verdict, probes, moment, sight),
    next,
  };
}
