import { defer, mergeMap, startWith, type OperatorFunction } from 'rxjs';
import { MessageList, splitConversation } from '../../internal-browser.js';
import type { AnyEvent, Conversation } from '../../operators/index.js';
import { followRun, type Ending } from '../follow-run.js';
import { newId } from '../new-id.js';
import { publicError, publicRequest, type ErrorWording } from '../public-view.js';
import { changesBetween } from '../reply-changes.js';
import type { AgUiEvent, AgUiMessage } from './ag-ui-event.js';
import { EventWriter } from './event-writer.js';

/** The run as the client named it. AG-UI's `RunAgentInput` fits. */
export interface AgUiOptions extends ErrorWording {
  /** Default: a new id. */
  readonly threadId?: string;
  /** Default: a new id. */
  readonly runId?: string;
  /** The thread so far. With it, text that the CLI takes back is removed by a snapshot of the messages. */
  readonly messages?: readonly AgUiMessage[];
}

const NONE: readonly never[] = [];

function* questionsBetween(before: Conversation | undefined, after: Conversation): Generator<AgUiEvent> {
  const differs = (old: readonly unknown[] = NONE, now: readonly unknown[]) =>
    old !== now && old.length + now.length > 0;
  if (differs(before?.pendingPermissions, after.pendingPermissions)) {
    yield { type: 'CUSTOM', name: 'pending_permissions', value: after.pendingPermissions.map(publicRequest) };
  }
  if (differs(before?.pendingElicitations, after.pendingElicitations)) {
    yield { type: 'CUSTOM', name: 'pending_elicitations', value: after.pendingElicitations };
  }
}

/**
 * A run as events of the AG-UI protocol: the main agent's text, reasoning and tool calls, between `RUN_STARTED` and
 * `RUN_FINISHED`. A failure is a `RUN_ERROR`, after which it completes.
 *
 * @example
 * session.send(prompt).pipe(toAgUiEvents(input)); // input is the client's RunAgentInput
 */
export function toAgUiEvents(options: AgUiOptions = {}): OperatorFunction<AnyEvent, AgUiEvent> {
  return (events$) =>
    defer(() => {
      const { threadId = newId(), runId = newId() } = options;
      const writer = new EventWriter();
      let before: Conversation | undefined;

      function* eventsFor(state: Conversation): Generator<AgUiEvent> {
        const written = before ? splitConversation(before).list : new MessageList();
        const { messages, takenBack } = changesBetween(written, splitConversation(state).list);
        writer.takeBack(takenBack, options.messages);
        for (const message of messages) writer.write(message);
        yield* writer.take();
        yield* questionsBetween(before, state);
        before = state;
      }

      function lastEvents({ error, isInterrupted }: Ending): AgUiEvent[] {
        writer.closeProse();
        const last: AgUiEvent = error
          ? { type: 'RUN_ERROR', message: publicError(error, options).message, code: error.code }
          : { type: 'RUN_FINISHED', threadId, runId, ...(isInterrupted && { outcome: { type: 'cancelled' } }) };
        return [...writer.take(), last];
      }

      return followRun(events$).pipe(
        mergeMap(({ state, ending }) => (ending ? lastEvents(ending) : [...eventsFor(state!)])),
        startWith<AgUiEvent>({ type: 'RUN_STARTED', threadId, runId }),
      );
    });
}
