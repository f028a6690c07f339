/** Dollars for a million tokens. */
export interface Price {
  readonly input: number;
  readonly output: number;
}

/** What bounds the cost of one request. */
export interface RequestSize {
  readonly inputTokens: number;
  /** Default: the highest limit that the CLI sets by itself. */
  readonly outputTokens?: number | undefined;
}

const DEFAULT_OUTPUT_TOKENS = 128_000;
export const LARGEST_CONTEXT_TOKENS = 1_000_000;

/** Input is dearest when it is written to the cache for an hour. */
const CACHE_WRITE_FACTOR = 2;

const DEAREST: Price = { input: 15, output: 75 };

/** The first match counts. These only size reservations, and nothing is ever charged by them. */
const CEILINGS: readonly (readonly [RegExp, Price])[] = [
  [/3-opus|opus-4(?!-[5-9])/, DEAREST],
  [/haiku/, { input: 1, output: 5 }],
  [/sonnet/, { input: 3, output: 15 }],
  [/opus/, { input: 5, output: 25 }],
  [/fable/, { input: 10, output: 50 }],
];

/** An upper bound on a model's list price, by the family in its id or alias. */
export const priceCeiling = (model: string): Price => CEILINGS.find(([family]) => family.test(model))?.[1] ?? DEAREST;

/** The most that a request can cost: none of its input is read from the cache, and its reply runs to the limit. */
export const worstCaseUsd = (
  price: Price,
  { inputTokens, outputTokens = DEFAULT_OUTPUT_TOKENS }: RequestSize,
): number => (inputTokens * price.input * CACHE_WRITE_FACTOR + outputTokens * price.output) / 1e6;
