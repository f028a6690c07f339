import { randomUUID } from 'node:crypto';
import type { Budget, Prompt, QueryOptions } from '../index.js';
import {
  budgetSpent,
  definedOnly,
  firstSpent,
  invalidOptions,
  MAX_TIMER_MS,
  messageOf,
  resolveOptions,
  toJsonSchema,
  toUserMessage,
  traceparentOf,
  withParents,
} from '../internal.js';
import { JOB_VERSION, type JobData } from './format.js';
import { checkTravels } from './job-options.js';
import type { RedisConnection } from './redis-connection.js';
import { RedisBudget } from './redis-budget.js';

/** Twice what the API takes in one request. */
const MAX_JOB_BYTES = 64 * 1024 * 1024;

/** A query in two parts: the job, and what stays with the caller. */
export interface SplitQuery extends Pick<QueryOptions, 'signal' | 'timeoutMs' | 'onPermission' | 'schema'> {
  readonly job: JobData;
  /** Workers ask these themselves. */
  readonly fleetBudgets: readonly RedisBudget[];
  /** Workers ask these through the caller. */
  readonly callerBudgets: readonly Budget[];
}

/** The job as a worker will read it. JSON has no `Infinity`, so "never" travels as the longest time that a timer takes. */
function asStored(job: JobData): JobData {
  let json: string;
  try {
    json = JSON.stringify(job, (_, value: unknown) => (value === Infinity ? MAX_TIMER_MS : value));
  } catch (error) {
    throw invalidOptions(`The prompt and the options of a job must be plain JSON: ${messageOf(error)}`);
  }
  if (Buffer.byteLength(json) > MAX_JOB_BYTES)
    throw invalidOptions('The prompt and the options of a job exceed 64 MiB.');
  return JSON.parse(json) as JobData;
}

export function toJob(connection: RedisConnection, prompt: Prompt, given: QueryOptions | undefined): SplitQuery {
  const { signal, timeoutMs, onPermission, schema, budget = [], ...plain } = resolveOptions({}, given, 'query');
  const jsonSchema = schema && toJsonSchema({ ...plain, schema });
  const options = { ...plain, ...definedOnly({ jsonSchema, traceparent: traceparentOf(plain.traceparent) }) };
  checkTravels(options);
  toUserMessage(prompt, options);

  const budgets = withParents([budget].flat());
  const spent = firstSpent(budgets);
  if (spent) throw budgetSpent(spent);
  const isOurs = (each: Budget): each is RedisBudget => each instanceof RedisBudget && each.isKeptBy(connection);
  const fleetBudgets = budgets.filter(isOurs);
  const job = asStored({
    version: JOB_VERSION,
    prompt,
    options,
    sessionId: ((options.forkSession ? undefined : options.resume) ?? options.sessionId ?? randomUUID()).toLowerCase(),
    budgets: fleetBudgets.map(({ name, usd }) => ({ name, usd: usd === Infinity ? undefined : usd })),
    hasPolicy: typeof onPermission === 'function',
    hasSchema: schema !== undefined,
    hasBudget: !budgets.every(isOurs),
  });
  return {
    job,
    signal,
    timeoutMs,
    onPermission,
    schema,
    fleetBudgets,
    callerBudgets: budgets.filter((b) => !isOurs(b)),
  };
}
