import type { ToolResultBlock } from './schemas/content.js';
import type { UserEvent } from './schemas/messages.js';

export const toolResultsIn = ({ message: { content } }: UserEvent): ToolResultBlock[] =>
  typeof content === 'string' ? [] : content.filter((block) => block.type === 'tool_result');
