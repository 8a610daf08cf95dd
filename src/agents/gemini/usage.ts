// No id joins a call between any two channels, so each keeps its own sum for the session and the highest counts.

/** As Gemini counts on every channel: `prompt` includes `cached`, and `output` leaves out `thoughts`. */
interface Counts {
  prompt: number;
  cached: number;
  output: number;
  thoughts: number;
}

export interface Usage {
  input: number;
  cache_read: number;
  output: number;
  channel: string;
  thread: string;
}

export function usageOf(channel: 'chat' | 'hooks' | 'otlp' | 'stream', session: string, counts: Counts): Usage {
  const { prompt, cached, output, thoughts } = counts;
  return {
    input: Math.max(0, prompt - cached),
    cache_read: cached,
    output: output + thoughts,
    channel,
    thread: session,
  };
}
