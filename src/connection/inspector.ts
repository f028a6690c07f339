import { ClaudeError } from '../errors/claude-error.js';
import type { Frame } from '../events/claude-event.js';
import type { HookEvent } from '../options/hooks.js';
import type { Options } from '../options/options.js';
import { STRUCTURED_OUTPUT } from './spending.js';

const unsealed = (why: string): ClaudeError =>
  new ClaudeError('unsealed', `The seal does not hold: ${why}. Nothing of this turn was used.`);

function sealedTools({ hostTools = [], disallowedTools = [], schema, jsonSchema }: Options): string[] {
  const names = hostTools.map(({ toolName }) => toolName).filter((name) => !disallowedTools.includes(name));
  return (schema ?? jsonSchema) ? [...names, STRUCTURED_OUTPUT] : names;
}

/** Checks, on every turn, that the CLI keeps the terms it was started on: the go-ahead, and the seal. */
export class Inspector {
  readonly #sealedTools: readonly string[] | undefined;
  #hasAsked = false;
  #isVerified = false;

  constructor(options: Options) {
    this.#sealedTools = options.sealed ? sealedTools(options) : undefined;
  }

  onHook(event: HookEvent): ClaudeError | undefined {
    if (event === 'UserPromptSubmit') this.#hasAsked = true;
    return event === 'PreToolUse' ? this.#requireVerified() : undefined;
  }

  /** Gives an error for a frame that must not pass. */
  onFrame(frame: Frame): ClaudeError | undefined {
    if (frame.type === 'stream_event' || frame.type === 'assistant') return this.#requireVerified();
    if (frame.type === 'result') {
      const error = frame.is_error || frame.num_turns === 0 ? undefined : this.#requireVerified();
      this.#hasAsked = this.#isVerified = false;
      return error;
    }
    if (frame.type !== 'system') return undefined;
    if (frame.subtype === 'init') return this.#verify(frame.tools);
    if (frame.subtype !== 'status' || frame.status !== 'requesting' || this.#hasAsked) return undefined;
    return new ClaudeError(
      'protocol',
      'Claude Code went to the model without waiting for the go-ahead. Something has switched its hooks off.',
    );
  }

  #verify(tools: readonly string[]): ClaudeError | undefined {
    const wanted = this.#sealedTools;
    this.#isVerified = !wanted || [...tools].sort().join() === [...wanted].sort().join();
    return this.#isVerified ? undefined : unsealed(`the tools are [${tools.join(', ')}], not [${wanted?.join(', ')}]`);
  }

  #requireVerified(): ClaudeError | undefined {
    return this.#sealedTools && !this.#isVerified ? unsealed('Claude Code did not list its tools') : undefined;
  }
}
