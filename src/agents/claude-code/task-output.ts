// Live output of Bash and Monitor: `<tmp>/claude-<uid>/<project>/<session>/tasks/<task id>.output`.
import type { ToolOutput } from '../kit/agent.ts';

export const taskOutput: ToolOutput = {
  bases: (env) => [env.CLAUDE_CODE_TMPDIR, env.TMPDIR, '/tmp'].flatMap((folder) => folder || []),
  folder: (session) => [/^claude(?:-\d+)?$/, /^/, session, 'tasks'],
  taskOf: (file) => /^(.+)\.output$/.exec(file)?.[1],
};
