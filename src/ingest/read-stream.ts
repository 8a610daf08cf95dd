import type { Decoded, RecordDecoder } from './decoder.ts';
import { LineSplitter } from './lines.ts';

/** Decodes a pipe as it comes. `isLive` gives up at each pause what a channel would rather hold back. */
export async function* readStream(
  input: AsyncIterable<Buffer>,
  decoder: RecordDecoder,
  isLive: boolean,
): AsyncGenerator<Decoded> {
  const splitter = new LineSplitter({ offset: 0, line: 0 }, decoder);
  for await (const chunk of input) {
    splitter.push(chunk);
    if (isLive) decoder.flush();
    yield decoder.take();
  }
  splitter.finish(true);
  decoder.flush();
  yield decoder.take();
}
