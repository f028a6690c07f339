import { map, Observable } from 'rxjs';
import { nestingDepth } from '../connection/host-code.js';
import { after$ } from '../connection/timers.js';
import { toUserMessage } from '../connection/user-message.js';
import { toClaudeError, type ClaudeError } from '../errors/claude-error.js';
import type { ClaudeEvent } from '../events/claude-event.js';
import type { Prompt } from '../events/prompt.js';
import type { Options } from '../options/options.js';
import { abortOf } from '../process/aborted.js';
import { dataOf } from '../turns/draft.js';
import { TurnMachine } from '../turns/machine.js';
import type { Message } from '../turns/messages.js';
import type { SetUp } from '../turns/persistence.js';
import type { Runtime } from '../turns/runtime.js';
import type { QueuedPrompt } from '../turns/state.js';
import { timedOut } from '../turns/work.js';
import type { Scope } from './scope.js';

/** `suspended()` does not list a run that host code started, since after a crash nobody waits for its answer. */
const NESTED = '';

/** Emits the id of a conversation that closed with its work stored. */
export const suspendedId$ = (machine: TurnMachine): Observable<string | undefined> =>
  machine.closed$.pipe(
    map((error) => {
      const { closing, resume } = machine.state;
      return closing?.keepsStored && error?.code !== 'storage' ? resume.sessionId : undefined;
    }),
  );

/** In a duplex run, a prompt that cannot be sent fails its own turn and no other. */
function toQueued(id: string, prompt: Prompt, { kind, options }: SetUp): QueuedPrompt {
  try {
    return { id, uuid: id, message: toUserMessage(prompt, options) };
  } catch (error) {
    if (kind !== 'duplex') throw error;
    return { id, uuid: id, message: { content: '', isLiteral: true }, error: toClaudeError(error).toJSON() };
  }
}

const namesConversation = ({ id, sessionId, resume, continue: continues, forkSession }: Options): boolean =>
  (id ?? sessionId) !== undefined || (!forkSession && (resume !== undefined || continues === true));

/** A conversation that lasts as long as one subscription: a query, a duplex run or a resume. */
export function run(
  runtime: Runtime,
  scope: Scope,
  setUp: SetUp,
  prompts$: Observable<Prompt>,
): Observable<ClaudeEvent> {
  return new Observable((subscriber) => {
    const { signal, timeoutMs = Infinity } = setUp.options;
    // A drain lets a tool finish, and with it a run that the tool waits for.
    const isNested = nestingDepth() > 0;
    if (!isNested) scope.checkTakesWork();
    const machine = new TurnMachine(runtime, isNested ? { ...setUp, name: NESTED } : setUp, {
      isNew: !namesConversation(setUp.options),
    });
    const post = (message: Message): void => machine.post(message);
    const close = (error?: ClaudeError): void => post({ type: 'close', error: error && dataOf(error) });
    const untrack = scope.track({ ended$: suspendedId$(machine), ...(!isNested && { post }) });
    let sourceError: { readonly error: unknown } | undefined;

    function fail(error: unknown): void {
      sourceError ??= { error };
      close();
    }

    machine.report$.subscribe((report) => {
      if (report.type === 'event' || report.type === 'audit') scope.emit(report.event);
      if (report.type === 'event') subscriber.next(report.event);
    });
    machine.closed$.subscribe((error) => {
      untrack();
      if (sourceError) subscriber.error(sourceError.error);
      else if (error) subscriber.error(error);
      else subscriber.complete();
    });
    subscriber.add(() => close());
    subscriber.add(abortOf(signal).subscribe(close));
    subscriber.add(after$(timeoutMs).subscribe(() => close(timedOut(timeoutMs))));
    if (subscriber.closed) return;
    if (setUp.kind === 'resume') post({ type: 'resume' });
    return prompts$.subscribe({
      next: (prompt) => {
        try {
          post({ type: 'submit', prompt: toQueued(runtime.host.newId(), prompt, setUp) });
        } catch (error) {
          fail(error);
        }
      },
      error: fail,
      complete: () => post({ type: 'lastPrompt' }),
    });
  });
}
