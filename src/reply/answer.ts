import type { Citation } from '../events/result.js';
import type { ReplyPart } from './reply-part.js';

/** A turn's answer, with the sources that the model gave for it. */
export interface Answer {
  readonly text: string;
  readonly citations: readonly Citation[];
}

const textIn = (parts: readonly ReplyPart[]): string => parts.map(({ text }) => text).join('');

/** The parts of the last response that has text, and of those that it continues. */
function lastWords(parts: readonly ReplyPart[]): readonly ReplyPart[] {
  const start = parts.findLastIndex((part, index) => {
    const before = parts[index - 1];
    if (!before || before.paragraph !== part.paragraph) return true;
    return before.messageId !== part.messageId && !part.isContinuation;
  });
  return parts.slice(Math.max(start, 0));
}

/** The citations of the parts, placed in a text that is theirs but for white space. */
function citationsIn(text: string, parts: readonly ReplyPart[]): Citation[] {
  const citations = [];
  let offset = 0;
  for (const part of parts) {
    for (const citation of part.citations) {
      const stretch = part.text.slice(citation.start, citation.end);
      const ahead = text.indexOf(stretch, offset + citation.start);
      const start = ahead >= 0 ? ahead : text.lastIndexOf(stretch);
      if (start >= 0) citations.push({ ...citation, start, end: start + stretch.length });
    }
    offset += part.text.length;
  }
  return citations;
}

/**
 * A turn's answer, from the main agent's text and the text that its `result` reports. That covers only the last
 * response: it is empty if the model fell silent after a call, and the last piece if the CLI had to ask it to go on.
 */
export function finalAnswer(parts: readonly ReplyPart[], reported: string, endsWithCall: boolean): Answer {
  const isSilent = reported.trim() === '';
  // A turn with a schema ends with a call, and reports that call's value.
  if (endsWithCall && !isSilent) return { text: reported, citations: [] };
  const words = lastWords(parts);
  const lastId = words.at(-1)?.messageId;
  const text = isSilent ? textIn(words) : textIn(words.filter(({ messageId }) => messageId !== lastId)) + reported;
  return { text, citations: citationsIn(text, words) };
}
