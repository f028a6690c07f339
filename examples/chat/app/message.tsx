import { memo } from 'react';
import type { Message, MessagePart } from 'rxclaude/operators';
import { Markdown } from './markdown.js';
import { ToolCard } from './tool-card.js';

const Part = memo(function Part({ part }: { part: MessagePart }) {
  switch (part.type) {
    case 'text':
      return <Markdown text={part.text} />;
    case 'thinking':
      return (
        <details className="thinking">
          <summary>Thinking</summary>
          {part.text}
        </details>
      );
    case 'tool':
      return (
        <ToolCard tool={part}>
          {part.messages?.map((message) => (
            <MessageView key={message.id} message={message} />
          ))}
        </ToolCard>
      );
    case 'attachment':
      return <p className="notice">Attached {part.block.type}</p>;
    case 'compaction':
      return <p className="notice">Claude summarised the messages above to save room.</p>;
  }
});

// A message that has not changed is the same object, so a delta renders only the one that it belongs to.
export const MessageView = memo(function MessageView({ message: { role, parts } }: { message: Message }) {
  return (
    <article className={role}>
      {parts.map((part) => (
        <Part key={part.id} part={part} />
      ))}
    </article>
  );
});
