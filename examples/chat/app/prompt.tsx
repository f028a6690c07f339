import { memo, useState } from 'react';
import type { Message } from 'rxclaude/operators';
import { resetFocus, useActions } from './actions.js';
import { IconButton } from './icon-button.js';

export const textIn = ({ parts }: Message): string =>
  parts.flatMap((part) => (part.type === 'text' ? part.text : [])).join('\n');

export const Prompt = memo(function Prompt({ message, canEdit }: { message: Message; canEdit: boolean }) {
  const { replace } = useActions();
  const [isEditing, setEditing] = useState(false);

  function close() {
    setEditing(false);
    resetFocus();
  }

  function send(form: FormData) {
    void replace(message.id, String(form.get('text')), form.has('files'));
    close();
  }

  if (!isEditing) {
    return (
      <article className="user">
        {canEdit && <IconButton icon="edit" label="Edit this message" onClick={() => setEditing(true)} />}
        <p className="bubble">{textIn(message)}</p>
      </article>
    );
  }
  return (
    <form className="card form" action={send} onKeyDown={({ key }) => key === 'Escape' && close()}>
      <textarea name="text" aria-label="Edited message" defaultValue={textIn(message)} required autoFocus />
      <label className="choice">
        <input type="checkbox" name="files" /> Also undo Claude's edits since then. What commands did stays.
      </label>
      <div className="actions">
        <button className="primary">Replace and drop the rest</button>
        <button type="button" onClick={close}>
          Cancel
        </button>
      </div>
    </form>
  );
});
