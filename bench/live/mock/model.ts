// The mock model: it gives a turn's calls to the situation, and answers an agent's side calls at once.
import { randomBytes } from 'node:crypto';
import type { Driver, ModelRequest } from '../drivers/driver.ts';
import { note } from '../machine.ts';
import { type Answer, type Reply, say } from './call.ts';

export class MockModel {
  private readonly calls = new Map<string, number>();

  /** `answers` is keyed by each session's prompt, which tells the calls of two sessions apart. */
  constructor(
    private readonly driver: Driver,
    private readonly asksApproval: boolean,
    private readonly answers: Record<string, Answer>,
  ) {}

  callsFor(prompt: string): number {
    return this.calls.get(prompt) ?? 0;
  }

  handle(request: ModelRequest, reply: Reply): Promise<void> | void {
    const kind = this.driver.kindOf(request);
    if (!kind) {
      if (/count_?tokens/i.test(request.url)) return reply.json(200, { input_tokens: 900, totalTokens: 900 });
      return reply.json(404, {});
    }
    const wire = this.driver.wire(request, randomBytes(12).toString('hex'), this.asksApproval);
    note({ call: kind });
    if (kind === 'side') {
      const whole = wire.unstreamed?.(wire.sideAnswer);
      return whole ? reply.json(200, whole) : say({ ...reply, wire }, wire.sideAnswer);
    }
    const body = JSON.stringify(request.body);
    const [prompt, answer] = Object.entries(this.answers).find(([prompt]) => body.includes(prompt)) ?? [];
    if (!prompt || !answer) throw new Error("A turn's call holds none of the prompts");
    const number = this.callsFor(prompt) + 1;
    this.calls.set(prompt, number);
    return answer({
      ...reply,
      wire,
      number,
      fail: (status, headers) => reply.json(status, wire.error(status), headers),
    });
  }
}
