// Standard input, named pipes and the bodies of event streams: bytes that can be read only once, so no cursor is kept.
import type { Decoded, RecordDecoder } from '../../ingest/decoder.ts';
import { LineSplitter } from '../../ingest/lines.ts';
import type { Source } from './source.ts';

/** Decodes bytes as they come. With `isLive`, events that a channel holds back are released at each pause. */
export async function* decodeStream(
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

/** Its `read` resolves when the pipe ends. */
export function pipeSource(
  place: string,
  open: () => AsyncIterable<Decoded>,
  onUnreadable: (error: unknown) => void,
): Source {
  return {
    async read(take) {
      try {
        for await (const decoded of open()) take({ decoded, place });
      } catch (error) {
        onUnreadable(error);
      }
    },
  };
}
