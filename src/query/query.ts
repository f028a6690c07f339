import { of, type Observable } from 'rxjs';
import type { ErrorCode } from '../errors/claude-error.js';
import type { ClaudeEvent } from '../events/claude-event.js';
import type { Prompt } from '../events/prompt.js';
import type { Options } from '../options/options.js';
import type { Runtime } from '../session/runtime.js';
import { run } from './run.js';

/** After these, no later turn could succeed. */
const FATAL: readonly ErrorCode[] = ['binary_not_found', 'version', 'invalid_options', 'budget', 'unsealed', 'aborted'];

export const query = (runtime: Runtime, prompt: Prompt, options: Options): Observable<ClaudeEvent> =>
  run(runtime, of(prompt), options, () => true);

export const duplex = (runtime: Runtime, prompts$: Observable<Prompt>, options: Options): Observable<ClaudeEvent> =>
  run(runtime, prompts$, options, ({ code, retryable }) => FATAL.includes(code) || (code === 'crashed' && !retryable));
