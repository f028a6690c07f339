// What is stored in Redis, as docs/fleet.md lists it. A change that older data does not fit needs a new version.
import * as z from 'zod';
import type {
  BudgetClaim,
  ClaudeErrorData,
  ClaudeEvent,
  DecidedBy,
  PermissionDecision,
  ResultEvent,
} from '../index.js';

/** A job of release 0.1.0 has no version. Its caller ignores the reports that it does not know. */
export const JOB_VERSION = 2;

export const queuePrefix = (prefix: string): string => `${prefix}:v1`;

export const budgetKey = (prefix: string, name: string): string => `${prefix}:v1:budget:${name}`;

/** Where release 0.1.0 kept a conversation, as the bytes of the CLI's file. */
export const v1TranscriptKey = (prefix: string, id: string): string => `${prefix}:v1:session:${id}:transcript`;

export const projectKey = (prefix: string, project: string): string => `${prefix}:v2:project:${project}`;

export const conversationKeys = (prefix: string, id: string): Record<'entries' | 'writer' | 'caller', string> => ({
  entries: `${prefix}:v2:conversation:${id}:entries`,
  /** The lock of the process that may write to it. */
  writer: `${prefix}:v2:conversation:${id}:writer`,
  /** The lock of the caller whose run it has, which lasts while that run goes from one worker to the next. */
  caller: `${prefix}:v2:conversation:${id}:caller`,
});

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
  lease: `${prefix}:v1:run:${id}:lease`,
  reports: `${prefix}:v1:run:${id}:reports`,
  replies: `${prefix}:v1:run:${id}:replies`,
});

export const jobSchema = z.strictObject({
  version: z.literal(JOB_VERSION, 'It is from a later release. Upgrade the workers first.').optional(),
  /** The worker's client checks it, as it does any prompt. */
  prompt: z.unknown(),
  options: z.record(z.string(), z.unknown()),
  /** The conversation that the run writes to. */
  sessionId: z.guid(),
  budgets: z.array(z.strictObject({ name: z.string().min(1), usd: z.number().nonnegative().optional() })),
  /** Whether the caller has a policy that must see every request. */
  hasPolicy: z.boolean(),
  /** Whether the caller has a `schema` that must accept the output. */
  hasSchema: z.boolean().optional(),
  /** Whether the caller has a budget of its own. A job of 0.1.0 does not say. */
  hasBudget: z.boolean().optional(),
});

export type JobData = z.infer<typeof jobSchema>;

/** From worker to caller. `admit`, `tool`, `output` and a `permission_request` event each wait for the reply with their id. */
export type Report =
  | { type: 'claim' }
  /** The worker's client has the run. `approvals` names the permission requests that it has taken over. */
  | { type: 'start'; approvals: readonly string[]; sessionId?: string }
  /** The worker is closing, and has put the job back into the queue. */
  | { type: 'handOver' }
  /** What a worker's attempt has used, for the result that a later one gives. */
  | { type: 'paused'; soFar: ResultEvent }
  | { type: 'event'; event: ClaudeEvent }
  | { type: 'admit'; id: string; kind: string; claim?: BudgetClaim | undefined }
  | { type: 'release'; id: string }
  | { type: 'charge'; id: string; usd: number; kind: string | undefined }
  | { type: 'tool'; id: string }
  | { type: 'output'; id: string; value: unknown }
  | { type: 'end'; error: ClaudeErrorData | undefined };

/** From caller to worker. With an id alone, it is a go-ahead. */
export interface Reply {
  id: string;
  decision?: PermissionDecision;
  by?: DecidedBy | undefined;
  error?: ClaudeErrorData;
}
