import type { OperatorFunction } from 'rxjs';
import type { AnyEvent } from '../events/claude-event.js';
import { deltasOf } from './readers/deltas.js';

/** Emits the main agent's reasoning as it comes, in the way that {@link textDeltas} emits its text. */
export const thinkingDeltas = (): OperatorFunction<AnyEvent, string> => deltasOf('thinking');
