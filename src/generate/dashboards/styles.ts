// Colours and wording for values.
import {
  FieldColorBuilder,
  FieldColorModeId,
  MappingType,
  SpecialValueMatch,
  ThresholdsConfigBuilder,
  ThresholdsMode,
  type ValueMapping,
} from '@grafana/grafana-foundation-sdk/dashboard';
import { STATUSES, type Status } from '../../fold/session.ts';
import { STATUS_LOOKS } from '../../wall/appearance.ts';
import { HEALTH, statusCode } from './queries.ts';

export const BAD = STATUS_LOOKS.stalled.colour;
export const WARNING = STATUS_LOOKS.needs_input.colour;
export const GOOD = STATUS_LOOKS.ready.colour;
export const PLAIN = 'text';
/** No status has this colour, so an amount is never read as one. */
export const AMOUNT = 'purple';

export type Steps = [base: string, ...[from: number, colour: string][]];

export function thresholds([base, ...steps]: Steps): ThresholdsConfigBuilder {
  return new ThresholdsConfigBuilder()
    .mode(ThresholdsMode.Absolute)
    .steps([{ value: null, color: base }, ...steps.map(([value, color]) => ({ value, color }))]);
}

export const fixed = (colour: string): FieldColorBuilder =>
  new FieldColorBuilder().mode(FieldColorModeId.Fixed).fixedColor(colour);

export function valueMappings(entries: [value: string | number, text: string, colour?: string][]): ValueMapping[] {
  const options = Object.fromEntries(entries.map(([value, text, color], index) => [value, { text, color, index }]));
  return [{ type: MappingType.ValueToText, options }];
}

export function whenAbsent(text: string, color: string): ValueMapping {
  return { type: MappingType.SpecialValue, options: { match: SpecialValueMatch.Null, result: { text, color } } };
}

function statusMappings(key: (status: Status, isInferred: boolean) => string | number): ValueMapping[] {
  return [false, true].flatMap((isInferred) =>
    valueMappings(
      STATUSES.map((status) => {
        const { title, colour } = STATUS_LOOKS[status];
        return [key(status, isInferred), isInferred ? `${title} (inferred)` : title, colour];
      }),
    ),
  );
}

export const STATUS_BY_NAME = statusMappings((status, isInferred) => (isInferred ? `inferred_${status}` : status));
export const STATUS_BY_CODE = statusMappings(statusCode);

export const HEALTH_MAPPINGS = valueMappings([
  [HEALTH.down, 'Down', BAD],
  [HEALTH.silent, 'Silent', BAD],
  [HEALTH.starting, 'Starting', WARNING],
  [HEALTH.blind, 'Partly blind', WARNING],
  [HEALTH.up, 'Up', GOOD],
  [HEALTH.away, 'Away', STATUS_LOOKS.idle.colour],
]);
