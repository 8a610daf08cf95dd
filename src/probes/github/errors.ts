// Their messages are ours alone, so nothing that a server says, such as an echoed token, reaches a log.

/** No other request would do better just now: unreachable, logged out or rate-limited. */
export class Unavailable extends Error {
  override readonly name = 'Unavailable';
}

/** For `catch`, where one failure must not hide what else can be read. */
export function asResult(error: Error): Error {
  return error;
}
