// What is stored in Redis. A change here needs a new version, and a change to docs/fleet.md.
import * as z from 'zod';
import type { BudgetClaim } from '../budget/budget.js';
import type { ClaudeErrorData } from '../errors/claude-error.js';
import type { ClaudeEvent } from '../events/claude-event.js';
import type { PermissionDecision } from '../events/permissions.js';

/** Part of every key, so that processes of two formats never meet. */
export const FORMAT_VERSION = 1;

export const QUEUE = 'queue';

/** How long a run's streams outlast their last use, where no caller is left to delete them. */
export const RUN_KEEP_MS = 3_600_000;

export interface RunKeys {
  /** Exists while the caller wants the run. */
  readonly lease: string;
  /** A stream of {@link Report}s, from the worker. */
  readonly reports: string;
  /** A stream of {@link Reply}s, from the caller. */
  readonly replies: string;
}

export const runKeys = (prefix: string, id: string): RunKeys => ({
  lease: `${prefix}:run:${id}:lease`,
  reports: `${prefix}:run:${id}:reports`,
  replies: `${prefix}:run:${id}:replies`,
});

export const jobSchema = z.strictObject({
  /** The worker's client checks it, as it does any prompt. */
  prompt: z.unknown(),
  options: z.record(z.string(), z.unknown()),
  /** The conversation that the run writes to. */
  sessionId: z.guid(),
  budgets: z.array(z.strictObject({ name: z.string().min(1), usd: z.number().nonnegative().optional() })),
  /** Whether the caller has a policy that must see every request. */
  hasPolicy: z.boolean(),
});

export type JobData = z.infer<typeof jobSchema>;

/** From worker to caller. `admit`, `tool` and a `permission_request` event each wait for the reply with their id. */
export type Report =
  | { type: 'claim' }
  | { type: 'event'; event: ClaudeEvent }
  | { type: 'admit'; id: string; kind: string; claim?: BudgetClaim | undefined }
  | { type: 'release'; id: string }
  | { type: 'charge'; id: string; usd: number; kind: string | undefined }
  | { type: 'tool'; id: string }
  | { type: 'end'; error: ClaudeErrorData | undefined };

/** From caller to worker. With an id alone, it is a go-ahead. */
export interface Reply {
  id: string;
  decision?: PermissionDecision;
  error?: ClaudeErrorData;
}
