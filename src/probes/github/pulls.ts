// Pull requests, over GraphQL. A query costs the same point for one as for many, so they are asked for together.
import * as z from 'zod';
import { asResult, UnknownTarget } from './ci.ts';
import type { Connection } from './connection.ts';

const BATCH = 25;
const MAX_PAGES = 50;

const pull = z.object({
  number: z.number(),
  state: z.enum(['OPEN', 'CLOSED', 'MERGED']),
  isDraft: z.boolean(),
  headRefOid: z.string(),
  reviewDecision: z.string().nullable(),
  mergeable: z.string(),
  mergeStateStatus: z.string(),
  statusCheckRollup: z.object({ state: z.string() }).nullable(),
  /** Its `headCommit` is the merge group's, once the queue has built one. */
  mergeQueueEntry: z.object({ state: z.string(), headCommit: z.object({ oid: z.string() }).nullable() }).nullish(),
  /** The latest push or move into or out of the queue. Only a removal has these fields. */
  timelineItems: z
    .object({
      nodes: z
        .array(z.object({ createdAt: z.string().optional(), reason: z.string().nullish() }).nullable())
        .nullable(),
    })
    .optional(),
});
const PULL_FIELDS =
  'number state isDraft headRefOid reviewDecision mergeable mergeStateStatus statusCheckRollup { state }';
const QUEUE_FIELDS = `mergeQueueEntry { state headCommit { oid } }
  timelineItems(last: 1, itemTypes: [
    ADDED_TO_MERGE_QUEUE_EVENT, REMOVED_FROM_MERGE_QUEUE_EVENT, PULL_REQUEST_COMMIT, HEAD_REF_FORCE_PUSHED_EVENT
  ]) { nodes { __typename ... on RemovedFromMergeQueueEvent { createdAt reason } } }`;

/** The server's schema has no merge queues, as in Enterprise Server before 3.12. */
export class NoMergeQueues extends Error {
  override readonly name = 'NoMergeQueues';
}

const head = z.object({
  number: z.number(),
  headRefOid: z.string(),
  headRepository: z.object({ nameWithOwner: z.string() }).nullable(),
});
const openPulls = z.object({
  defaultBranchRef: z.object({ name: z.string() }).nullable(),
  pullRequests: z.object({
    nodes: z.array(head.nullable()),
    pageInfo: z.object({ hasNextPage: z.boolean(), endCursor: z.string().nullable() }),
  }),
});

const envelope = z.object({
  data: z.record(z.string(), z.unknown()).nullish(),
  errors: z
    .array(
      z.object({ type: z.string().optional(), message: z.string().optional(), path: z.array(z.unknown()).nullish() }),
    )
    .default([]),
});

export type Pull = z.output<typeof pull>;
export interface OpenPulls {
  defaultBranch?: string;
  heads: z.output<typeof head>[];
}

interface Question {
  repo: string;
  /** What to call it in an error. */
  subject: string;
  /** `text` turns a string into a variable, so that none is ever spliced into the query. */
  fields(text: (value: string) => string): string;
}

async function askBatch<Answer>(
  connection: Connection,
  questions: Question[],
  shape: z.ZodType<Answer>,
): Promise<(Answer | Error)[]> {
  const values: string[] = [];
  const text = (value: string): string => `$v${values.push(value) - 1}`;
  const parts = questions.map(({ repo, fields }, i) => {
    const [owner = '', name = ''] = repo.split('/');
    return `q${i}: repository(owner: ${text(owner)}, name: ${text(name)}) { ${fields(text)} }`;
  });
  const query = `query (${values.map((_, i) => `$v${i}: String!`).join(', ')}) { ${parts.join(' ')} }`;
  const reply = await connection.query(query, Object.fromEntries(values.map((value, i) => [`v${i}`, value])));
  if (reply.status !== 200) throw new Error(`GitHub answered ${reply.status} to a GraphQL query`);
  const { data, errors = [] } = envelope.safeParse(reply.data).data ?? {};
  // A query that does not fit the schema is refused whole, with errors that have no type.
  if (!data && errors.some(({ type, message = '' }) => !type && /merge_?queue/i.test(message))) {
    throw new NoMergeQueues('GitHub refused a query about merge queues');
  }
  return questions.map(({ subject }, i) => {
    // A field that failed comes back as null, which would read as "no checks" or "no review".
    const error = errors.find(({ path }) => !path?.length || path[0] === `q${i}`);
    if (error?.type === 'NOT_FOUND') return new UnknownTarget(`GitHub has no ${subject}, or the token may not see it`);
    if (error)
      return new Error(`GitHub reported ${/^[A-Z_]{1,40}$/.exec(error.type ?? '') ?? 'an error'} for ${subject}`);
    return shape.safeParse(data?.[`q${i}`]).data ?? new Error(`GitHub's answer for ${subject} is not understood`);
  });
}

/** One answer or error for each question, in order. */
async function ask<Answer>(
  connection: Connection,
  questions: Question[],
  shape: z.ZodType<Answer>,
): Promise<(Answer | Error)[]> {
  const answers: (Answer | Error)[] = [];
  for (let start = 0; start < questions.length; start += BATCH) {
    const batch = questions.slice(start, start + BATCH);
    const result = await askBatch(connection, batch, shape).catch(asResult);
    answers.push(...(result instanceof Error ? batch.map(() => result) : result));
  }
  return answers;
}

export function readPulls(
  connection: Connection,
  wanted: { repo: string; pr: number }[],
  withQueues: boolean,
): Promise<(Pull | Error)[]> {
  const questions = wanted.map(({ repo, pr }) => ({
    repo,
    subject: `pull request ${repo}#${pr}`,
    fields: () => `pullRequest(number: ${pr}) { ${PULL_FIELDS} ${withQueues ? QUEUE_FIELDS : ''} }`,
  }));
  const shape = z.object({ pullRequest: pull }).transform((answer) => answer.pullRequest);
  return ask(connection, questions, shape);
}

/** The open pull requests of each repository, or of one branch of it. */
export async function readOpenPulls(
  connection: Connection,
  wanted: { repo: string; branch?: string; after?: string }[],
  page = 1,
): Promise<(OpenPulls | Error)[]> {
  const questions = wanted.map(
    ({ repo, branch, after }): Question => ({
      repo,
      subject: `repository ${repo}`,
      fields: (text) => `defaultBranchRef { name }
      pullRequests(states: [OPEN], first: 100 ${branch ? `headRefName: ${text(branch)}` : ''} ${after ? `after: ${text(after)}` : ''}) {
        nodes { number headRefOid headRepository { nameWithOwner } } pageInfo { hasNextPage endCursor }
      }`,
    }),
  );
  const answers = await ask(connection, questions, openPulls);
  const results: (OpenPulls | Error)[] = [];
  for (const [i, each] of wanted.entries()) {
    const answer = answers[i] as (typeof answers)[number];
    if (answer instanceof Error) {
      results.push(answer);
      continue;
    }
    const { nodes, pageInfo } = answer.pullRequests;
    const after = pageInfo.hasNextPage && page < MAX_PAGES && pageInfo.endCursor;
    const [rest] = after ? await readOpenPulls(connection, [{ ...each, after }], page + 1) : [];
    const heads = nodes.filter((node) => node !== null);
    const defaultBranch = answer.defaultBranchRef?.name;
    results.push(rest instanceof Error ? rest : { defaultBranch, heads: [...heads, ...(rest?.heads ?? [])] });
  }
  return results;
}
