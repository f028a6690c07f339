import { MAX_TIMER_MS } from '../errors/backoff.js';

/** What an option's value must be. These are plain functions, since zod is not loaded until a process has started. */
export interface Check {
  readonly expected: string;
  accepts(value: unknown): boolean;
}

export const check = (expected: string, accepts: (value: unknown) => boolean): Check => ({ expected, accepts });

export const isRecord = (value: unknown): value is Record<string, unknown> =>
  typeof value === 'object' && value !== null && !Array.isArray(value);

const isNumber = (value: unknown): value is number => typeof value === 'number';

export const boolean = check('true or false', (value) => typeof value === 'boolean');
export const text = check('a string', (value) => typeof value === 'string');
/** Fit for a command line. */
export const word = check('a non-empty string', (value) => typeof value === 'string' && /^[^\0]+$/.test(value));
export const object = check('an object', isRecord);
export const callback = check('a function', (value) => typeof value === 'function');
export const dollars = check('a number above 0', (value) => isNumber(value) && value > 0 && value < Infinity);
export const uuid = check(
  'a UUID',
  (value) => typeof value === 'string' && /^[\da-f]{8}(-[\da-f]{4}){3}-[\da-f]{12}$/i.test(value),
);

export const isTranscriptPath = (resume: string): boolean => resume.endsWith('.jsonl');

export const integer = (least: number): Check =>
  check(`a whole number, ${least} or more`, (value) => Number.isSafeInteger(value) && (value as number) >= least);

export const duration = (least: number): Check =>
  check(
    `a number of milliseconds from ${least} to ${MAX_TIMER_MS}, or Infinity`,
    (value) => isNumber(value) && value >= least && (value <= MAX_TIMER_MS || value === Infinity),
  );

export const oneOf = (...values: readonly unknown[]): Check =>
  check(values.map((value) => (isNumber(value) ? value : JSON.stringify(value))).join(' or '), (value) =>
    values.includes(value),
  );

export const either = (...checks: readonly Check[]): Check =>
  check(checks.map(({ expected }) => expected).join(', or '), (value) => checks.some((each) => each.accepts(value)));

export const optional = (inner: Check): Check =>
  check(`${inner.expected} if given`, (value) => value === undefined || inner.accepts(value));

export const listOf = (item: Check): Check =>
  check(`a list, each item ${item.expected}`, (value) => Array.isArray(value) && value.every((v) => item.accepts(v)));

export const oneOrMore = (item: Check): Check =>
  check(`${item.expected}, or a list of them`, (value) => [value].flat().every((each) => item.accepts(each)));

export const recordOf = (item: Check): Check =>
  check(
    `an object, each value ${item.expected}`,
    (value) => isRecord(value) && Object.values(value).every((each) => item.accepts(each)),
  );

/** An object with these fields, and perhaps others. */
export const shape = (fields: Readonly<Record<string, Check>>): Check =>
  check(
    `{ ${Object.entries(fields)
      .map(([key, { expected }]) => `${key}: ${expected}`)
      .join('; ')} }`,
    (value) => isRecord(value) && Object.entries(fields).every(([key, field]) => field.accepts(value[key])),
  );

/** An object with these fields and no others, so that a misspelt one is not passed over. */
export const exactly = (fields: Readonly<Record<string, Check>>): Check => {
  const loose = shape(fields);
  return check(
    loose.expected,
    (value) => loose.accepts(value) && Object.keys(value as object).every((key) => key in fields),
  );
};

/** Something that only this library, or a known interface, makes. */
export const madeWith = (expected: string, property: string): Check =>
  check(expected, (value) => property in Object(value));
