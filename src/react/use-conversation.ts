import { useMemo, useSyncExternalStore } from 'react';
import type { Observable } from 'rxjs';
import type { Conversation } from '../operators/index.js';

function storeOf(state$: Observable<Conversation>) {
  let read = (): Conversation | undefined => undefined;
  const subscribe = (onChange: () => void) => {
    const subscription = state$.subscribe({
      next(state) {
        read = () => state;
        onChange();
      },
      error(error: unknown) {
        read = () => {
          throw error;
        };
        onChange();
      },
    });
    return () => subscription.unsubscribe();
  };
  return { subscribe, getSnapshot: () => read() };
}

const onServer = (): undefined => undefined;

/**
 * The conversation of a session, local or connected, or `undefined` until its first state arrives.
 * Unmounting stops no turn. An error of `state$`, such as a refused connection, goes to the nearest error boundary.
 * Make the session outside the component, or in `useMemo`: a new one for each render would connect again each time.
 *
 * @example
 * const conversation = useConversation(session);
 */
export function useConversation({ state$ }: { readonly state$: Observable<Conversation> }): Conversation | undefined {
  const { subscribe, getSnapshot } = useMemo(() => storeOf(state$), [state$]);
  return useSyncExternalStore(subscribe, getSnapshot, onServer);
}
