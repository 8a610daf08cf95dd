/** A fault that the user can put right. The message gives the cause and the remedy, and is printed without a stack. */
export class UserError extends Error {
  override readonly name = 'UserError';
}

/** Why something failed, in words: a system error without its code, call and path. */
export function reasonOf(error: unknown): string {
  const { message, cause } = error as Error;
  if (cause instanceof Error) return reasonOf(cause);
  return /\bE[A-Z]+: ([^,]+)/.exec(message)?.[1] ?? (message || String((error as NodeJS.ErrnoException).code));
}

/** Undefined if it throws. For a look whose every failure means the same, such as that a file is not there to use. */
export function attempt<Result>(look: () => Result): Result | undefined {
  try {
    return look();
  } catch {
    return undefined;
  }
}
