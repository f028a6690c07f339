import { growthBetween, type MessageList } from '../internal-browser.js';
import type { Message, MessagePart, TextPart, ThinkingPart, ToolPart } from '../operators/index.js';

export type Prose = TextPart | ThinkingPart;

export const isProse = (part: MessagePart): part is Prose => part.type === 'text' || part.type === 'thinking';

/** The text that a part has gained, or `undefined` if what was shown is not its start. */
export function textAdded(shown: Pick<Prose, 'text'> | undefined, part: Prose): string | undefined {
  if (!shown) return part.text;
  if (shown === part) return '';
  const grown = growthBetween(shown, part);
  if (grown !== undefined) return grown;
  return part.text.startsWith(shown.text) ? part.text.slice(shown.text.length) : undefined;
}

/** For protocols that can only append: the messages to look at again, and the ids of parts that no longer stand. */
export function changesBetween(before: MessageList, after: MessageList): { messages: Message[]; takenBack: string[] } {
  const shared = before.sharedLength(after);
  const messages = after.from(shared);
  const parts = new Map(messages.flatMap((message) => message.parts).map((part) => [part.id, part]));
  const stillStands = (old: MessagePart) => {
    const part = parts.get(old.id);
    return part && (!isProse(old) || !isProse(part) || textAdded(old, part) !== undefined);
  };
  const takenBack = before.from(shared).flatMap((message) => message.parts.filter((part) => !stillStands(part)));
  return { messages, takenBack: takenBack.map(({ id }) => id) };
}

/** Whether a call has all the result that it will get. */
export const hasResult = ({ status, output }: ToolPart): boolean =>
  status === 'interrupted' || (output !== undefined && status !== 'running');

export const resultOf = ({ output }: ToolPart): string => output ?? 'The call was interrupted.';
