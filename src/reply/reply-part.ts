import type { Citation } from '../events/result.js';
import type { ToolUseBlock } from '../events/schemas/content.js';
import type { AssistantEvent } from '../events/schemas/messages.js';

/** Where a response of the model stands among the others. */
export interface ReplyPlace {
  /** The API's id for the response. */
  readonly messageId: string;
  /** For a subagent's response, the id of the call that started the subagent. */
  readonly parentId: string | undefined;
  /** Whether the CLI asked for it as the rest of the response before. */
  readonly isContinuation: boolean;
}

/** A call, a block of reasoning, or text blocks that follow one another. The reader updates it in place. */
export interface ReplyPart extends ReplyPlace {
  /** For a call, the id of its `tool_use` block. */
  readonly id: string;
  readonly kind: 'text' | 'thinking' | 'tool';
  /** For a call, its tool. */
  readonly name: string;
  /** Whether it opens its response. */
  readonly isFirst: boolean;
  /** The main agent's text has the same mark until a call, a cut or the end of a turn comes between. */
  readonly paragraph: symbol | undefined;
  /** The text so far. For a call, the JSON of its input as far as it was streamed. */
  text: string;
  citations: readonly Citation[];
}

/** What an event does to a part. */
export type ReplyChange =
  /** Text is added to its end. A call opens with none. */
  | { readonly type: 'added'; readonly part: ReplyPart; readonly text: string; readonly isNew: boolean }
  /** Text is taken back or replaced, and `part.text` is what stands. */
  | { readonly type: 'revised'; readonly part: ReplyPart }
  /** All of it is taken back. */
  | { readonly type: 'dropped'; readonly part: ReplyPart }
  /** One of its blocks is whole. `call` is set for a call. */
  | { readonly type: 'done'; readonly part: ReplyPart; readonly frame: AssistantEvent; readonly call?: ToolUseBlock };

const BLANK_LINE = '\n\n';

/** What goes between the text of two parts. The model ends none with a space, so joined they would run together. */
export const gapBetween = (before: ReplyPart | undefined, part: ReplyPart): string =>
  before && before.paragraph !== part.paragraph ? BLANK_LINE : '';
