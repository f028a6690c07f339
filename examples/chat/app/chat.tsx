import { useEffect, useMemo, useState } from 'react';
import { useConversation } from 'rxclaude/react';
import { connectSession } from 'rxclaude/web';
import { ActionsContext, createActions } from './actions.js';
import { Activity } from './activity.js';
import { Composer } from './composer.js';
import { Header } from './header.js';
import { useDraft } from './hooks/use-draft.js';
import { useFollow } from './hooks/use-follow.js';
import { Queue } from './queue.js';
import { Thread } from './thread.js';

interface Props {
  id: string;
  title: string | undefined;
  /** Called when the list of chats may have changed. */
  onProgress(): void;
}

export function Chat({ id, title = 'New chat', onProgress }: Props) {
  const session = useMemo(() => connectSession(`/api/chats/${id}/session`), [id]);
  const conversation = useConversation(session);
  const [draft, editor] = useDraft(id);
  const [problem, setProblem] = useState<string>();
  const actions = useMemo(() => createActions(session, editor, setProblem), [session, editor]);
  const { ref, isFollowing, follow } = useFollow();

  const { status = 'idle', queued = [], messages = [] } = conversation ?? {};
  const isBusy = !['idle', 'interrupted', 'failed'].includes(status);
  const hasReply = messages.length > 1;
  useEffect(() => {
    onProgress();
  }, [onProgress, status, hasReply]);

  return (
    <ActionsContext value={actions}>
      <title>{title}</title>
      <main>
        <Header title={title} session={session} conversation={conversation} />
        <div id="thread" ref={ref} role="region" aria-label="Conversation" tabIndex={0}>
          <div className="thread">{conversation && <Thread conversation={conversation} isBusy={isBusy} />}</div>
        </div>
        <div className="dock">
          {!isFollowing && (
            <button
              className="to-end"
              onClick={() => {
                follow();
                ref.current?.focus();
              }}
            >
              Jump to the end
            </button>
          )}
          {conversation && <Activity todos={conversation.todos} tasks={conversation.tasks} />}
          <Queue queued={queued} />
          {problem && (
            <p className="failure" role="alert">
              {problem}
            </p>
          )}
          <Composer draft={draft} onType={editor.set} onSend={follow} isBusy={isBusy} queued={queued} />
        </div>
      </main>
    </ActionsContext>
  );
}
