import { firstValueFrom, map, noop, type MonoTypeOperatorFunction, identity } from 'rxjs';
import * as z from 'zod';
import { withParents } from '../budget/admit-all.js';
import type { Budget } from '../budget/budget.js';
import type { Claude } from '../client/claude.js';
import { ClaudeError, invalidOptions, messageOf } from '../errors/claude-error.js';
import type { ClaudeEvent } from '../events/claude-event.js';
import type { Prompt } from '../events/prompt.js';
import { handlePermissions } from '../operators/handle-permissions.js';
import { hasTranscript } from '../options/compile.js';
import type { HookInput, Hooks } from '../options/hooks.js';
import type { ClientOptions, QueryOptions } from '../options/options.js';
import { resolveOptions } from '../options/resolve.js';
import { GATE_TIMEOUT } from '../connection/go-ahead.js';
import { acceptDecision } from './accept-decision.js';
import { callerBudget, callerHook } from './caller-gate.js';
import { jobSchema, type JobData } from './format.js';
import { acceptOptions } from './job-options.js';
import type { Link } from './link.js';
import { planAttempt } from './plan-attempt.js';
import { RedisBudget } from './redis-budget.js';
import { RunLog } from './run-log.js';
import { RunTranscript, transcriptFolder } from './run-transcript.js';
import { Tally } from './tally.js';
import { TranscriptStore } from './transcript-store.js';

/** What a worker lends to each of its runs. */
export interface Workplace {
  readonly claude: Claude;
  readonly link: Link;
  readonly folders: readonly string[];
  readonly allowUpdatedInput: boolean;
  readonly keepTranscriptsMs: number;
}

function parseJob(data: unknown): JobData {
  const { data: job, error } = jobSchema.safeParse(data);
  if (error) throw invalidOptions(`The job is malformed. ${z.prettifyError(error)}`);
  return job;
}

/** One worker's attempt at one job. */
export class JobRun {
  readonly log: RunLog;
  readonly #own: ClientOptions;
  #store: TranscriptStore | undefined;
  #transcript: RunTranscript | undefined;

  constructor(
    private readonly workplace: Workplace,
    private readonly id: string,
    private readonly attempt: number,
  ) {
    this.log = new RunLog(workplace.link, id, attempt);
    this.#own = workplace.claude.defaults();
  }

  /** However the run goes, the caller is told, and the job is done: BullMQ must never simply try it again. */
  async serve(data: unknown): Promise<void> {
    const { log } = this;
    let failure: ClaudeError | undefined;
    const fail = (error: unknown): void => {
      // The client knows a stop only as `aborted`.
      const cause: unknown = log.signal.reason ?? error;
      failure ??=
        cause instanceof ClaudeError ? cause : new ClaudeError('crashed', `The worker failed: ${messageOf(cause)}`);
    };
    await this.#run(data).catch(fail);
    await this.#transcript?.finish().catch(fail);
    await this.#store?.unlock().catch(noop);
    log.report({ type: 'end', error: failure?.toJSON() });
    await log.close();
  }

  async #run(data: unknown): Promise<void> {
    const { log, workplace } = this;
    const past = new Tally();
    for await (const report of log.claim()) past.count(report);
    if (past.hasEnded) return;
    log.signal.throwIfAborted();
    const job = parseJob(data);

    const accepted = await acceptOptions(job, this.#own, workplace.folders);
    const options = resolveOptions(this.#own, accepted, 'query');
    if (hasTranscript(options)) await this.#takeConversation(job.sessionId, await transcriptFolder(options));
    const { prompt, changes } = await planAttempt(job.prompt as Prompt, options, past, this.#transcript);
    const budget = [...(await this.#fleetBudgets(job)), callerBudget(log)];

    let { retries } = past;
    if (past.hasPrompt)
      log.report({ type: 'event', event: { type: 'retry', attempt: ++retries, code: 'crashed', delayMs: 0 } });
    const hasOwnPolicy = typeof this.#own.onPermission === 'function';
    const wiring: QueryOptions = {
      budget,
      hooks: this.#hooks(),
      signal: log.signal,
      ...(!hasOwnPolicy && { onPermission: 'hold' }),
    };
    await workplace.claude
      .query(prompt, { ...accepted, ...changes, ...wiring })
      .pipe(hasOwnPolicy ? identity : this.#askCaller())
      .forEach((event) => {
        if (event.type === 'prompt' && past.hasPrompt) return;
        log.report({ type: 'event', event: event.type === 'retry' ? { ...event, attempt: ++retries } : event });
      });
  }

  async #takeConversation(sessionId: string, folder: string): Promise<void> {
    const { link, keepTranscriptsMs } = this.workplace;
    this.#store = new TranscriptStore(link, sessionId, [this.id, this.attempt], keepTranscriptsMs);
    await firstValueFrom(this.log.unlessStopped(this.#store.lock()));
    this.#transcript = new RunTranscript(link, this.#store, sessionId, folder);
  }

  /** Of two budgets with one id the nearer counts, so a job's is left out unless its cap is the lower. */
  async #fleetBudgets({ budgets }: JobData): Promise<Budget[]> {
    const own = withParents([this.#own.budget ?? []].flat());
    const tighter = budgets
      .map(({ name, usd }) => new RedisBudget(this.workplace.link, name, { usd }))
      .filter(({ id, usd = Infinity }) => !own.some((each) => each.id === id && (each.usd ?? Infinity) <= usd));
    await Promise.all(tighter.map((budget) => budget.refresh()));
    return tighter;
  }

  #askCaller(): MonoTypeOperatorFunction<ClaudeEvent> {
    return handlePermissions((request) =>
      this.log
        .replyTo(request.id)
        .pipe(map(({ decision }) => acceptDecision(request, decision, this.workplace.allowUpdatedInput))),
    );
  }

  #hooks(): Hooks {
    const onPrompt = (input: HookInput): void => this.#transcript?.onPrompt(input);
    return {
      UserPromptSubmit: [{ hooks: [onPrompt] }],
      // The leases bound these hooks, and a timeout of the CLI's own would block a call that was only slow.
      PreToolUse: [{ hooks: [callerHook(this.log)], timeout: GATE_TIMEOUT }],
      PostToolBatch: [{ hooks: [(input) => this.#checkpoint(input)], timeout: GATE_TIMEOUT }],
    };
  }

  /** Stores a step before the next request goes, and after its events, so that a takeover neither repeats nor hides it. */
  async #checkpoint(input: HookInput<'PostToolBatch'>): Promise<void> {
    if (input.agent_id || !this.#transcript) return;
    try {
      await this.#transcript.waitFor(input);
      await this.log.flushed();
      await this.#transcript.save();
    } catch (error) {
      this.log.stop(error);
    }
  }
}
