import { definedOnly } from '../events/defined-only.js';
import { redact } from './redact.js';

/** Why something failed. docs/errors.md says what each means and what to do. */
export type ErrorCode =
  | 'binary_not_found'
  | 'version'
  | 'invalid_options'
  | 'auth'
  | 'billing'
  | 'rate_limit'
  | 'overloaded'
  | 'server'
  | 'network'
  | 'invalid_request'
  | 'max_turns'
  | 'budget'
  | 'schema'
  | 'incomplete'
  | 'stalled'
  | 'timeout'
  | 'aborted'
  | 'suspended'
  | 'storage'
  | 'crashed'
  | 'protocol'
  | 'unsealed'
  | 'blocked'
  | 'command_failed';

const RETRYABLE: readonly ErrorCode[] = ['rate_limit', 'overloaded', 'server', 'network', 'stalled', 'crashed'];

/** What is known about a failure, beyond its code and message. */
export interface ErrorDetails {
  /** Whether trying again can help. The default follows from the code. */
  readonly retryable?: boolean | undefined;
  /** How long to wait first. */
  readonly retryAfterMs?: number | undefined;
  /** The conversation, which `resume` can take up. */
  readonly sessionId?: string | undefined;
  /** What was spent up to the failure, over all attempts. */
  readonly costUsd?: number | undefined;
  /** Whether a tool may have run, so that starting afresh could repeat it. */
  readonly toolsRan?: boolean | undefined;
  /** The end of the CLI's stderr. */
  readonly stderr?: string | undefined;
  /** The CLI's exit code; 128 + n after signal n. */
  readonly exitCode?: number | undefined;
}

/** A {@link ClaudeError} as plain JSON. */
export interface ClaudeErrorData extends ErrorDetails {
  /** Why it failed. */
  readonly code: ErrorCode;
  /** What happened, and what to do. */
  readonly message: string;
}

/** A program can load this class twice, by `import` and by `require`. Both copies know this mark. */
const BRAND = Symbol.for('rxclaude.ClaudeError');

/** The one error class of the library. Switch on `code`. */
export class ClaudeError extends Error implements ClaudeErrorData {
  override readonly name = 'ClaudeError';
  readonly code: ErrorCode;
  readonly retryable: boolean;
  declare readonly retryAfterMs?: number;
  declare readonly sessionId?: string;
  declare readonly costUsd?: number;
  declare readonly toolsRan?: boolean;
  declare readonly stderr?: string;
  declare readonly exitCode?: number;

  constructor(code: ErrorCode, message: string, details: ErrorDetails & { readonly cause?: unknown } = {}) {
    super(redact(message), details.cause === undefined ? {} : { cause: details.cause });
    this.code = code;
    this.retryable = details.retryable ?? RETRYABLE.includes(code);
    Object.assign(this, knownDetails({ ...details, stderr: details.stderr ? redact(details.stderr) : undefined }));
  }

  static {
    Object.defineProperty(this.prototype, BRAND, { value: true });
    Object.defineProperty(this, Symbol.hasInstance, {
      value(this: typeof ClaudeError, value: unknown): boolean {
        // A user's subclass inherits this method, and keeps the usual test.
        return this === ClaudeError ? BRAND in Object(value) : Function.prototype[Symbol.hasInstance].call(this, value);
      },
    });
  }

  /** Makes an error again from its JSON. */
  static from(data: ClaudeErrorData): ClaudeError {
    return new ClaudeError(data.code, data.message, data);
  }

  /** A copy with more details, or another message. */
  with(changes: ErrorDetails & { readonly message?: string }): ClaudeError {
    return new ClaudeError(this.code, changes.message ?? this.message, {
      ...this.toJSON(),
      cause: this.cause,
      ...changes,
    });
  }

  /** Everything but the stack and the cause. */
  toJSON(): ClaudeErrorData {
    return { code: this.code, message: this.message, retryable: this.retryable, ...knownDetails(this) };
  }
}

const knownDetails = ({ retryAfterMs, sessionId, costUsd, toolsRan, stderr, exitCode }: ErrorDetails): ErrorDetails =>
  definedOnly({ retryAfterMs, sessionId, costUsd, toolsRan, stderr, exitCode });

export const messageOf = (error: unknown): string => (error instanceof Error ? error.message : String(error));

/** For what comes from a caller's own `Budget` or `spawn`, which may throw anything. */
export const toClaudeError = (cause: unknown): ClaudeError =>
  cause instanceof ClaudeError ? cause : new ClaudeError('protocol', messageOf(cause), { cause });

export const invalidOptions = (message: string): ClaudeError => new ClaudeError('invalid_options', message);
