// The terms that the CLI was started on, checked on every turn: the go-ahead, and the seal.
import { ClaudeError } from '../errors/claude-error.js';
import type { Frame } from '../events/claude-event.js';
import type { HookEvent } from '../options/hooks.js';
import type { Options } from '../options/options.js';
import { STRUCTURED_OUTPUT } from '../options/structured-output-tool.js';

/** What the present turn has shown. */
export interface Terms {
  /** For a sealed run, the only tools that it may have. */
  readonly sealedTools: readonly string[] | undefined;
  readonly hasAsked: boolean;
  readonly hasListedTools: boolean;
}

export function termsOf({ sealed, hostTools = [], disallowedTools = [], schema, jsonSchema }: Options): Terms {
  const names = hostTools.map(({ toolName }) => toolName).filter((name) => !disallowedTools.includes(name));
  const tools = (schema ?? jsonSchema) ? [...names, STRUCTURED_OUTPUT] : names;
  return { sealedTools: sealed ? tools : undefined, hasAsked: false, hasListedTools: false };
}

const unsealed = (why: string): ClaudeError =>
  new ClaudeError('unsealed', `The seal does not hold: ${why}. Nothing of this turn was used.`);

const checkSeal = (terms: Terms): Terms | ClaudeError =>
  terms.sealedTools && !terms.hasListedTools ? unsealed('Claude Code did not list its tools') : terms;

export function termsAfterGate(terms: Terms, event: HookEvent): Terms | ClaudeError {
  if (event === 'UserPromptSubmit') return { ...terms, hasAsked: true };
  return event === 'PreToolUse' ? checkSeal(terms) : terms;
}

/** Gives an error for a frame that must not pass. */
export function termsAfterFrame(terms: Terms, frame: Frame): Terms | ClaudeError {
  if (frame.type === 'stream_event' || frame.type === 'assistant') return checkSeal(terms);
  if (frame.type === 'result') {
    const checked = frame.is_error || frame.num_turns === 0 ? terms : checkSeal(terms);
    return checked instanceof ClaudeError ? checked : { ...terms, hasAsked: false, hasListedTools: false };
  }
  if (frame.type !== 'system') return terms;
  if (frame.subtype === 'init') {
    const wanted = terms.sealedTools ?? frame.tools;
    if (frame.tools.toSorted().join() === wanted.toSorted().join()) return { ...terms, hasListedTools: true };
    return unsealed(`the tools are [${frame.tools.join(', ')}], not [${wanted.join(', ')}]`);
  }
  if (frame.subtype !== 'status' || frame.status !== 'requesting' || terms.hasAsked) return terms;
  return new ClaudeError(
    'protocol',
    'Claude Code went to the model without waiting for the go-ahead. Something has switched its hooks off.',
  );
}
