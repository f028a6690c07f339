import { createHash } from 'node:crypto';
import { asyncScheduler, type Observable } from 'rxjs';
import { DEFAULT_MAX_RETRY_AFTER_MS } from '../errors/backoff.js';
import { classifyTurnError, NO_SIGNS, observeSigns, signsAfterTurn } from '../errors/classify-turn.js';
import type { Frame } from '../events/claude-event.js';
import type { ResultEvent } from '../events/schemas/result.js';
import type { Options } from '../options/options.js';
import { streamingLaunch } from '../options/streaming-launch.js';
import { environmentOf } from '../process/environment.js';
import type { RateLimits } from './rate-limits.js';
import { MAIN, retryIn } from './request-signs.js';

/** The variables that decide whose account a request goes to, and where. */
const ACCOUNT_VARIABLES =
  /^(ANTHROPIC_(?!.*MODEL)|CLAUDE_CODE_(OAUTH|USE|API_KEY)_|CLAUDE_CONFIG_DIR$|HOME$|AWS_|GOOGLE_|CLOUD_ML_)/;

/** A digest, so that the client's table of limits holds no secret. */
function credentialOf(options: Options): string {
  const { command, initialize } = streamingLaunch(options);
  const { env, apiKeyHelper } = initialize.settings as { env: object; apiKeyHelper?: string };
  const variables = Object.entries({ ...environmentOf(command), ...env });
  const account = variables.filter(([name, value]) => value && ACCOUNT_VARIABLES.test(name)).sort();
  return createHash('sha256')
    .update(JSON.stringify([account, apiKeyHelper]))
    .digest('hex');
}

/** One process's part in its client's {@link RateLimits}: it reports the 429s that it meets, and waits its turn. */
export class RateLimitGate {
  #signs = NO_SIGNS;
  #credential: string | undefined;

  constructor(
    private readonly limits: RateLimits,
    private readonly options: () => Options,
    private readonly modelOf: (agent: string) => string,
  ) {}

  isPaused(agent: string): boolean {
    return this.limits.isActive && this.limits.isPaused(this.#keyOf(agent));
  }

  turn$(agent: string): Observable<never> {
    return this.limits.turn$(this.#keyOf(agent), this.options().retry?.maxRetryAfterMs ?? DEFAULT_MAX_RETRY_AFTER_MS);
  }

  observe(frame: Frame): void {
    this.#signs = observeSigns(this.#signs, frame);
    const retry = retryIn(frame);
    if (retry?.error_status === 429) this.limits.pause(this.#keyOf(retry.agent_id ?? MAIN), retry.retry_delay_ms);
    const isResponse = frame.type === 'stream_event' && frame.event.type === 'message_start';
    if (isResponse && this.limits.isActive) this.limits.onResponse(this.#keyOf(MAIN));
  }

  onResult(result: ResultEvent): void {
    const error = classifyTurnError(this.#signs, result, {
      now: asyncScheduler.now(),
      cliRetries: this.options().apiRetries !== 0,
    });
    this.#signs = signsAfterTurn(this.#signs);
    // Where the CLI does not say how long the limit lasts, the next requests at least start one by one.
    if (error?.code === 'rate_limit') this.limits.pause(this.#keyOf(MAIN), error.retryAfterMs ?? 0);
  }

  #keyOf(agent: string): string {
    this.#credential ??= credentialOf(this.options());
    return `${this.#credential} ${this.modelOf(agent)}`;
  }
}
