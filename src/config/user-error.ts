/** A fault that the user can put right. The message gives the cause and the remedy, and is printed without a stack. */
export class UserError extends Error {
  override readonly name = 'UserError';
}
