import { useMemo } from 'react';
import { useStored } from './use-stored.js';

export interface Draft {
  /** The prompt's id. It changes only with the text, so a draft that is sent twice is one prompt. */
  id: string;
  text: string;
}

export type DraftEditor = ReturnType<typeof useDraft>[1];

const draftOf = (text: string): Draft => ({ id: crypto.randomUUID(), text });

export function useDraft(chatId: string) {
  const [draft, setDraft] = useStored(`draft:${chatId}`, draftOf(''));
  const editor = useMemo(
    () => ({
      set: (text: string) => setDraft(draftOf(text)),
      /** Puts prompts that will not run ahead of what has been typed. */
      giveBack: (texts: string[]) => setDraft(({ text }) => draftOf([...texts, text].filter(Boolean).join('\n\n'))),
      /** Removes what has arrived, and keeps what was typed since. */
      remove: (sent: Draft) =>
        setDraft((now) => (now.text.startsWith(sent.text) ? draftOf(now.text.slice(sent.text.length)) : now)),
    }),
    [setDraft],
  );
  return [draft, editor] as const;
}
