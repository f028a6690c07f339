import { createContext, useContext } from 'react';
import type { ElicitationAnswer, QueuedPrompt } from 'rxclaude/operators';
import type { ConnectedSession, RemoteDecision } from 'rxclaude/web';
import type { Draft, DraftEditor } from './hooks/use-draft.js';

export const textOf = ({ content }: QueuedPrompt): string =>
  typeof content === 'string'
    ? content
    : content.flatMap((block) => (block.type === 'text' ? block.text : [])).join('\n');

/** For when the focused control is about to go. On a touch screen the message box would bring up the keyboard. */
export function resetFocus(): void {
  const isTouch = matchMedia('(pointer: coarse)').matches;
  document.getElementById(isTouch ? 'thread' : 'message')?.focus({ preventScroll: true });
}

/** What a person can do in a chat. Each action tells `report` why it failed, or that it did not. */
export function createActions(session: ConnectedSession, draft: DraftEditor, report: (problem?: string) => void) {
  const action =
    <Args extends unknown[]>(run: (...args: Args) => Promise<unknown>) =>
    (...args: Args): Promise<void> => {
      resetFocus();
      return run(...args).then(
        () => report(undefined),
        (failure: Error) => report(failure.message),
      );
    };

  return {
    ask: action((text: string) => session.submit(text)),
    send: action(async (sent: Draft, when: 'next-turn' | 'next-step') => {
      await session.submit(sent.text, { id: sent.id, when });
      draft.remove(sent);
    }),
    stop: action(async (queued: readonly QueuedPrompt[]) => {
      await session.interrupt();
      draft.giveBack(queued.map(textOf));
    }),
    takeBack: action(async (prompt: QueuedPrompt) => {
      if (await session.cancel(prompt.id)) draft.giveBack([textOf(prompt)]);
    }),
    replace: action(async (promptId: string, text: string, files: boolean) => {
      try {
        await session.rewind(promptId, { files });
        await session.submit(text);
      } catch (failure) {
        draft.giveBack([text]);
        throw failure;
      }
    }),
    respond: action((id: string, answer: RemoteDecision | ElicitationAnswer) => session.respond(id, answer)),
    resume: action(() => session.resume()),
    stopTask: action((id: string) => session.stopTask(id)),
  };
}

export const ActionsContext = createContext<ReturnType<typeof createActions> | undefined>(undefined);

export const useActions = () => useContext(ActionsContext)!;
