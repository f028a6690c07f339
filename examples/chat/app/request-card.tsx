import { useEffect, useRef, useState, type ReactNode } from 'react';

/** A card takes no input until it has been on the screen this long. */
const SETTLE_MS = 500;

interface Props {
  label: string;
  children: ReactNode;
  /** The buttons. */
  actions: ReactNode;
  onSubmit(form: FormData): void;
}

/** A question for the person. The next one appears in the same place, and must not be answered unseen. */
export function RequestCard({ label, children, actions, onSubmit }: Props) {
  const card = useRef<HTMLFormElement>(null);
  const [isSettled, setSettled] = useState(false);

  useEffect(() => {
    // The card takes the focus, not its button, and never from someone who is typing.
    const isTyping = document.activeElement?.matches('input, textarea:not(:placeholder-shown)');
    if (!isTyping) card.current?.focus({ preventScroll: true });
    const timer = setTimeout(() => setSettled(true), SETTLE_MS);
    return () => clearTimeout(timer);
  }, []);

  return (
    <form
      ref={card}
      className="card form request"
      aria-label={label}
      tabIndex={-1}
      onSubmit={(event) => {
        event.preventDefault();
        onSubmit(new FormData(event.currentTarget));
      }}
    >
      {children}
      <fieldset className="actions" disabled={!isSettled}>
        {actions}
      </fieldset>
    </form>
  );
}
