import { concat, defaultIfEmpty, defer, ignoreElements, merge, take, tap, type Observable } from 'rxjs';
import { toUserMessage } from '../connection/user-message.js';
import { ClaudeError, invalidOptions, messageOf } from '../errors/claude-error.js';
import type { Prompt } from '../events/prompt.js';
import { textOf } from '../events/text-of.js';
import { needsHold } from '../turns/advance.js';
import type { TurnMachine } from '../turns/machine.js';
import { idUsed } from '../turns/turn.js';
import type { SessionView } from './session-view.js';
import type { SubmitOptions } from './session.js';

type Named = SubmitOptions & { readonly id: string };

function enqueue(machine: TurnMachine, view: SessionView, prompt: Prompt, { id, when }: Named): void {
  if (when !== undefined && when !== 'next-step' && when !== 'next-turn')
    throw invalidOptions('"when" must be "next-step" or "next-turn".');
  const queued = { id, uuid: view.uuidOf(id), message: toUserMessage(prompt, machine.options) };
  if (view.promptIds.has(queued.uuid)) {
    if (view.wasRewound(id)) throw idUsed(id);
    if (machine.state.phase.name === 'suspended') machine.post({ type: 'resume' });
    return;
  }
  view.promptIds.set(queued.uuid, id);
  // The CLI runs a command only as a turn of its own.
  const joins = when === 'next-step' && !/^\s*\//.test(queued.message.isLiteral ? '' : textOf(queued.message.content));
  machine.post({ type: 'submit', prompt: joins ? { ...queued, when } : queued });
}

/** Queues a prompt, and completes once that is stored. */
export function submit$(machine: TurnMachine, view: SessionView, prompt: Prompt, named: Named): Observable<unknown> {
  const refused$ = machine.report$.pipe(
    tap((report) => {
      const isRefused = report.type === 'ended' && report.promptId === named.id && report.error?.code !== 'suspended';
      if (isRefused && report.error) throw machine.errorOf(report.error);
    }),
    ignoreElements(),
  );
  const held$ = defer(() => {
    try {
      enqueue(machine, view, prompt, named);
    } catch (cause) {
      const error = cause instanceof ClaudeError ? cause : invalidOptions(messageOf(cause));
      view.showError(error.toJSON());
      throw error;
    }
    return machine.until$((state) => state.isHeld || !needsHold(state)).pipe(defaultIfEmpty(undefined));
  });
  return concat(merge(refused$, held$).pipe(take(1)), machine.persistence.saved$);
}
