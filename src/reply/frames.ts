import type { AssistantEvent, UserEvent } from '../events/schemas/messages.js';
import { textOf } from '../events/text-of.js';

/** Whether a model wrote a frame, and not the CLI in reporting an API failure. */
export const isModelOutput = (frame: AssistantEvent): boolean => !frame.error && !frame.is_api_error_message;

/** Whether the main agent's model wrote a frame. */
export const isMainReply = (frame: AssistantEvent): boolean => !frame.parent_tool_use_id && isModelOutput(frame);

/** The text in a frame, as the model wrote it. */
export const wholeText = ({ message }: AssistantEvent): string =>
  message.content.map((block) => (block.type === 'text' ? block.text : '')).join('');

/**
 * Whether the CLI asks the model to go on with an answer that hit the token limit or was cut. The frame has no mark
 * of its own, so its wording tells it from other synthetic ones, such as a hook's feedback.
 */
export const asksToGoOn = ({ isSynthetic, message }: UserEvent): boolean =>
  !!isSynthetic && /^(Output token limit hit|Your response above was cut off)/.test(textOf(message.content));
