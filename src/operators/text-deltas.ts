import type { OperatorFunction } from 'rxjs';
import type { AnyEvent } from '../events/claude-event.js';
import { deltasOf } from './readers/deltas.js';

/**
 * Emits the main agent's text as it comes: each delta, or a whole block where there were none. It leaves out
 * subagents and the text of an API error. What is emitted cannot be taken back; {@link textSoFar} can do that.
 * Text that follows a tool call or starts another turn begins with a blank line, so that words never run together.
 *
 * @example
 * claude.query('Explain this repository').pipe(textDeltas()).subscribe((text) => process.stdout.write(text));
 */
export const textDeltas = (): OperatorFunction<AnyEvent, string> => deltasOf('text');
