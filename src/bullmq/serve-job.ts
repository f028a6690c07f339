import { identity, map, noop } from 'rxjs';
import * as z from 'zod';
import {
  ClaudeError,
  handlePermissions,
  type Budget,
  type Claude,
  type ClaudeEvent,
  type ClientOptions,
  type PermissionSettledEvent,
  type Prompt,
  type QueryOptions,
  type SessionStore,
} from '../index.js';
import {
  GATE_TIMEOUT,
  hasTranscript,
  invalidOptions,
  mergeResults,
  messageOf,
  resolveOptions,
  roundUsd,
  spareIdOf,
  withParents,
  type Options,
} from '../internal.js';
import { acceptDecision } from './accept-decision.js';
import { anchorRules } from './anchor-rules.js';
import { callerBudget, callerHook, callerSchema } from './caller-gate.js';
import { jobSchema, type JobData } from './format.js';
import { acceptOptions } from './job-options.js';
import { LocalCopy } from './local-copy.js';
import { planAttempt } from './plan-attempt.js';
import { RedisBudget } from './redis-budget.js';
import type { RedisConnection } from './redis-connection.js';
import type { RunLog } from './run-log.js';

/** What a worker lends to each of its runs. */
export interface JobContext {
  /** A copy of the worker's client, with `store` as its `sessionStore`. */
  readonly claude: Claude;
  /** The options of the worker's client. */
  readonly own: ClientOptions;
  readonly store: SessionStore;
  readonly connection: RedisConnection;
  readonly folders: readonly string[];
  readonly allowUpdatedInput: boolean;
  isClosing(): boolean;
}

/** One worker's attempt at a job. However the run fails, the caller is told: BullMQ must never simply try it again. */
export async function serveJob(context: JobContext, log: RunLog, data: unknown): Promise<'ended' | 'handedOver'> {
  const copies: LocalCopy[] = [];
  const error = await run(context, log, data, copies).catch((thrown: unknown) => {
    // The client knows a stop only as `aborted`.
    const cause: unknown = log.signal.reason ?? thrown;
    return cause instanceof ClaudeError ? cause : new ClaudeError('crashed', `The worker failed: ${messageOf(cause)}`);
  });
  // A copy that cannot be removed within a lease stays, which is no reason to fail the job.
  await context.connection.reach(Promise.allSettled(copies.map((copy) => copy.release()))).catch(noop);
  // A drain aborts what it cannot store, which may begin again as long as no tool has run.
  const canGoOn = error?.code === 'suspended' || (error?.code === 'aborted' && !error.toolsRan);
  const isHandedOver = canGoOn && context.isClosing() && !log.signal.aborted && !log.progress.result;
  log.report(isHandedOver ? { type: 'handOver' } : { type: 'end', error: error?.toJSON() });
  await log.close();
  return isHandedOver ? 'handedOver' : 'ended';
}

function parseJob(data: unknown): JobData {
  const { data: job, error } = jobSchema.safeParse(data);
  if (error) throw invalidOptions(`The job is malformed. ${z.prettifyError(error)}`);
  return job;
}

/** It adds to `copies` the transcripts that it will put on this machine. */
async function run(context: JobContext, log: RunLog, data: unknown, copies: LocalCopy[]): Promise<undefined> {
  const { claude, own, store, folders, allowUpdatedInput } = context;
  const { progress } = log;
  await log.claim();
  if (progress.result?.failure) throw ClaudeError.from(progress.result.failure);
  if (progress.result ?? progress.has('end')) return;
  log.signal.throwIfAborted();
  const job = parseJob(data);
  const asked = await acceptOptions(job, own, folders);
  const accepted = { ...asked, resume: asked.resume?.toLowerCase() };
  const options = resolveOptions(own, accepted, 'query');
  const knownId = progress.startedAs ?? job.sessionId;
  const saved = await planAttempt(store, knownId, options, progress, log.signal);
  const leftUsd = usdLeft(options, progress.costUsd);
  const asksCaller = typeof own.onPermission !== 'function';
  const given: QueryOptions = {
    ...accepted,
    // A stored turn knows what it has spent.
    maxBudgetUsd: saved ? options.maxBudgetUsd : leftUsd,
    budget: [...(await fleetBudgets(context, job)), callerBudget(log, job.hasBudget ?? true)],
    // The leases bound this hook, and a timeout of the CLI's own would block a call that was only slow.
    hooks: { PreToolUse: [{ hooks: [callerHook(log)], timeout: GATE_TIMEOUT }] },
    signal: log.signal,
    ...(folders.length > 0 && { settings: await anchorRules(own, folders) }),
    ...(asksCaller && { onPermission: 'hold' }),
    ...(job.hasSchema && { schema: callerSchema(log) }),
  };

  // Where the caller has named no conversation, it takes the id of a warm process.
  const isUnnamed = !saved && hasTranscript(options) && !(options.sessionId ?? options.resume);
  const sessionId = (isUnnamed ? spareIdOf(claude, given) : undefined) ?? knownId;
  for (const id of hasTranscript(options) ? new Set([sessionId, options.resume ?? sessionId]) : []) {
    const copy = new LocalCopy(store, options, id, log);
    if (copy.claim()) copies.push(copy);
  }
  log.report({ type: 'start', sessionId, approvals: saved?.approvals ?? [] });
  // This takes back the text of a reply that will never be finished.
  if (progress.hasPrompt && (progress.isAfterDeath || !saved)) {
    const retry = { attempt: Math.max(progress.deaths, 1), code: 'crashed', delayMs: 0 } as const;
    log.report({ type: 'event', event: { type: 'retry', ...retry } });
  }
  await log.flushed();
  const isNew = hasTranscript(options) && (options.resume === undefined || options.forkSession);
  const event$ = saved
    ? claude.resume(sessionId, { ...given, ...NAMED_BY_ID, cwd: options.cwd ?? process.cwd() })
    : claude.query(job.prompt as Prompt, { ...given, ...(isNew && { sessionId }) });
  const askCaller = handlePermissions<ClaudeEvent>((request) =>
    log.replyTo(request.id).pipe(map(({ decision }) => acceptDecision(request, decision, allowUpdatedInput))),
  );
  await event$.pipe(asksCaller ? askCaller : identity).forEach((event) => {
    // To the caller it is one run, which has never paused.
    if (event.type === 'suspended' && event.soFar) log.report({ type: 'paused', soFar: event.soFar });
    if (event.type === 'suspended' || event.type === 'resumed') return;
    if (event.type === 'result') return log.report({ type: 'event', event: mergeResults(progress.soFar, event) });
    if (event.type === 'prompt' && progress.hasPrompt) return;
    log.report({
      type: 'event',
      event: asksCaller && event.type === 'permission_settled' ? credited(event, log) : event,
    });
  });
}

const NAMED_BY_ID: QueryOptions = {
  sessionId: undefined,
  resume: undefined,
  forkSession: undefined,
  resumeSessionAt: undefined,
};

/** The CLI counts `maxBudgetUsd` for each process. */
function usdLeft({ maxBudgetUsd }: Options, spentUsd: number): number | undefined {
  if (maxBudgetUsd === undefined) return undefined;
  if (maxBudgetUsd > spentUsd) return roundUsd(maxBudgetUsd - spentUsd);
  throw new ClaudeError('budget', `The run has spent its "maxBudgetUsd" of $${maxBudgetUsd}.`);
}

/** The worker's policy only passes on the caller's decision, or refuses it. */
function credited(event: PermissionSettledEvent, log: RunLog): PermissionSettledEvent {
  const { decision, by = 'policy' } = log.decisions.get(event.id) ?? {};
  if (event.by !== 'policy') return event;
  return { ...event, by: decision?.behavior === 'allow' && event.outcome === 'denied' ? 'rule' : by };
}

/** Of two budgets with one id the nearer counts, so a job's is left out unless its cap is the lower. */
async function fleetBudgets({ own, connection }: JobContext, { budgets }: JobData): Promise<Budget[]> {
  const held = withParents([own.budget ?? []].flat());
  const tighter = budgets
    .map(({ name, usd }) => new RedisBudget(connection, name, { usd }))
    .filter(({ id, usd = Infinity }) => !held.some((each) => each.id === id && (each.usd ?? Infinity) <= usd));
  await Promise.all(tighter.map((budget) => budget.refresh()));
  return tighter;
}
