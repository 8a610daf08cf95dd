// A rate limit ends the turn with an error, and only that error's text says when it resets.
import { asSeconds, asText } from '../kit/json.ts';
import type { Row } from './state.ts';

const RESET =
  /(?:limit to reset|rate.limit.{0,200}(?:try again|wait(?= \d))) (?:(?:in |(?=\d))([\w ]+)|on (\w+ \d\d?, \d{4}) at (\d\d?:\d\d)\s([AP]M))/i;
const SPAN = /(\d+|under a) (day|hour|minute|second)/g;
const SECONDS: Record<string, number> = { day: 86_400, hour: 3600, minute: 60, second: 1 };

/** Undefined for any other error. A date is in local time, which the agent and the collector are taken to share. */
export function secondsToReset({ data, scope }: Row): number | undefined {
  const [, span, date, clock, half] = RESET.exec(asText(data.message)?.slice(0, 2000) ?? '') ?? [];
  if (date && scope.time !== undefined) return asSeconds(Date.parse(`${date} ${clock} ${half}`) - scope.time, 1000);
  const parts = [...(span ?? '').matchAll(SPAN)];
  const seconds = parts.reduce((sum, [, count, unit = '']) => sum + (Number(count) || 1) * (SECONDS[unit] ?? 0), 0);
  return seconds > 0 ? asSeconds(seconds) : undefined;
}
