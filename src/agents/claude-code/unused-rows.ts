// Transcript rows that no metric needs.

export const IGNORED_TYPES: ReadonlySet<unknown> = new Set([
  'api-request-blob',
  'api-request-route',
  'api-request-shape',
  'agent-color',
  'agent-name',
  'agent-setting',
  'ai-title',
  'atis-latch',
  'custom-title',
  'declined-call',
  'file-history-snapshot',
  'last-prompt',
  'mode',
  'permission-mode',
  'progress',
  'queue-operation',
  'summary',
  'tag',
  'tools-used',
]);
export const USED_ATTACHMENTS: ReadonlySet<unknown> = new Set(['model', 'queued_command']);
