// AssemblyScript. Reads times such as 2026-05-04T12:00:00.000Z, which nearly every line has, and leaves all others alone.
import * as layout from './layout';
import { put, putWord } from './tape';

export const TIME_BYTES: u32 = 24;
const DAYS_TO_2000: u32 = 10_957;

/** Far above any limit if they are not digits. */
function twoDigits(at: u32): u32 {
  const tens = u32(load<u8>(at)) - 0x30;
  const ones = u32(load<u8>(at + 1)) - 0x30;
  return tens < 10 && ones < 10 ? tens * 10 + ones : 1000;
}

function hasSeparators(at: u32): bool {
  // - - T : : . Z
  const isDate = load<u8>(at + 4) === 0x2d && load<u8>(at + 7) === 0x2d && load<u8>(at + 10) === 0x54;
  const isClock = load<u8>(at + 13) === 0x3a && load<u8>(at + 16) === 0x3a && load<u8>(at + 19) === 0x2e;
  return isDate && isClock && load<u8>(at + 23) === 0x5a;
}

/** `year` is of this century, in which every fourth is a leap year. */
function daysSince1970(year: u32, month: u32, day: u32): u32 {
  const isPastFebruary = month > 2;
  const daysBeforeMonth = (367 * month - 362) / 12 - (isPastFebruary ? 2 : 0);
  return DAYS_TO_2000 + year * 365 + (year + 3 + u32(isPastFebruary)) / 4 + daysBeforeMonth + day - 1;
}

/** Returns false, having written nothing, for any other text. */
export function putTime(head: u32, at: u32): bool {
  const year = twoDigits(at + 2);
  const month = twoDigits(at + 5);
  const day = twoDigits(at + 8);
  if (!hasSeparators(at) || twoDigits(at) !== 20 || year > 99 || month - 1 >= 12 || day - 1 >= 31) return false;
  const hour = twoDigits(at + 11);
  const minute = twoDigits(at + 14);
  const second = twoDigits(at + 17);
  const hundredths = twoDigits(at + 20);
  const lastDigit = u32(load<u8>(at + 22)) - 0x30;
  if (hour > 23 || minute > 59 || second > 59 || hundredths > 99 || lastDigit > 9) return false;
  put(head + layout.TIME, daysSince1970(year, month, day));
  putWord(((hour * 60 + minute) * 60 + second) * 1000 + hundredths * 10 + lastDigit);
  return true;
}
