// Clients that post through crashes. A post with no answer may or may not have been stored.
import type { Random } from '../support/random.ts';
import { Calls } from './churn.ts';

/** `ids` and `stream` send an unanswered body again. `plain` cannot, so it looks at the total to learn its fate. */
export const SENDER_KINDS = ['ids', 'stream', 'plain'] as const;

export class Sender {
  readonly calls: Calls;
  acknowledged = 0;
  unanswered = 0;
  private pending?: { body: string; tokens: number; count: number };
  private offset = 0;

  constructor(
    private readonly kind: (typeof SENDER_KINDS)[number],
    private readonly random: Random,
  ) {
    this.calls = new Calls(`posted-${kind}`, random);
  }

  /** If so, `settle` must come before `send`. */
  get isInDoubt(): boolean {
    return this.pending !== undefined && this.kind === 'plain';
  }

  /** Posts one body. Returns the status, or undefined if there was no answer. */
  async send(url: string): Promise<number | undefined> {
    const { tokens, count } = this.calls;
    this.pending ??= { tokens, count, body: this.calls.lines(this.random.between(1, 200), this.kind === 'ids') };
    const { body } = this.pending;
    const query = this.kind === 'stream' ? `?stream=bench&offset=${this.offset}` : '';
    const response = await fetch(`${url}/api/v1/events${query}`, { method: 'POST', body }).catch(() => undefined);
    if (response?.ok) {
      this.pending = undefined;
      this.offset += body.length;
      this.acknowledged++;
    } else {
      this.unanswered++;
    }
    await response?.arrayBuffer().catch(() => undefined);
    return response?.status;
  }

  /** Takes its total after a restart. An unanswered body counts whole or not at all: anything else shows at the end. */
  settle(countedTokens: number): void {
    if (countedTokens === this.pending?.tokens) {
      this.calls.tokens = this.pending.tokens;
      this.calls.count = this.pending.count;
    }
    this.pending = undefined;
  }
}
