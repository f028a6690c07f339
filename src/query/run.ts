import { Observable, type Subscription } from 'rxjs';
import type { ClaudeError } from '../errors/claude-error.js';
import type { ClaudeEvent } from '../events/claude-event.js';
import type { Prompt } from '../events/prompt.js';
import type { Options } from '../options/options.js';
import { abortOf } from '../process/aborted.js';
import { after, serially } from '../connection/scheduling.js';
import { toUserMessage } from '../connection/user-message.js';
import type { Runtime } from '../session/runtime.js';
import { Thread, timedOut } from '../session/thread.js';
import { Turn } from '../session/turn.js';

/** How long a CLI with no subagent in the background gets to say that it is idle, after its last result. */
const IDLE_WAIT_MS = 2000;

/** Closes the thread once its turns are over, and the subagents that they started. */
function closeWhenDone(thread: Thread): Subscription {
  let waiting: Subscription | undefined;
  function check(): void {
    const activity = thread.lease.connection?.activity;
    waiting?.unsubscribe();
    if (thread.hasTurns) return;
    if (!activity || activity.isQuiet) thread.close();
    else if (!activity.hasHadBackgroundAgents) waiting = after(IDLE_WAIT_MS, () => thread.close());
  }
  const watching = thread.step$.subscribe(() => serially(check));
  watching.add(() => waiting?.unsubscribe());
  check();
  return watching;
}

/** A thread that lasts as long as one subscription. `endsOn` tells which failures are the end of it. */
export function run(
  runtime: Runtime,
  prompts$: Observable<Prompt>,
  options: Options,
  endsOn: (error: ClaudeError) => boolean,
): Observable<ClaudeEvent> {
  return new Observable((subscriber) => {
    const { signal, timeoutMs = Infinity } = options;
    const thread = new Thread(
      runtime,
      { ...options, idleMs: Infinity },
      { endsOn, onEvent: (event) => subscriber.next(event) },
    );
    let sourceError: { readonly error: unknown } | undefined;
    const close = (error?: ClaudeError): void => serially(() => thread.close(error));
    const fail = (error: unknown): void => ((sourceError ??= { error }), close());

    subscriber.add(() => close());
    subscriber.add(
      thread.step$.subscribe({
        complete: () => {
          if (sourceError) subscriber.error(sourceError.error);
          else if (thread.error) subscriber.error(thread.error);
          else subscriber.complete();
        },
      }),
    );
    subscriber.add(abortOf(signal).subscribe(close));
    subscriber.add(after(timeoutMs, () => thread.close(timedOut(timeoutMs))));
    if (subscriber.closed) return;
    return prompts$.subscribe({
      next: (prompt) => {
        try {
          const id = runtime.host.newId();
          const turn = new Turn({ id, uuid: id, message: toUserMessage(prompt, options) });
          serially(() => thread.enqueue(turn));
        } catch (error) {
          fail(error);
        }
      },
      error: fail,
      complete: () => serially(() => subscriber.add(closeWhenDone(thread))),
    });
  });
}
