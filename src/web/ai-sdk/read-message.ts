import { allow, answer, deny, isQuestion, type Conversation } from '../../operators/index.js';
import { Refusal } from '../refusal.js';
import type { UIMessage } from './ui-message.js';

export function blockOf({ type, text, url = '', mediaType = '' }: UIMessage['parts'][number]): object[] {
  if (type === 'text') return text?.trim() ? [{ type, text }] : [];
  if (type !== 'file') return [];
  const start = /^data:[^,]*;base64,/.exec(url)?.[0];
  if (!start) throw new Refusal(400, 'A file must be a data: URL in base64.');
  const data = url.slice(start.length);
  // The API takes a text document only as plain text.
  const source = mediaType.startsWith('text/')
    ? { type: 'text', media_type: 'text/plain', data: textOfBase64(data) }
    : { type: 'base64', media_type: mediaType, data };
  return [{ type: mediaType.startsWith('image/') ? 'image' : 'document', source }];
}

function textOfBase64(data: string): string {
  try {
    return new TextDecoder().decode(Uint8Array.from(atob(data), (byte) => byte.charCodeAt(0)));
  } catch {
    throw new Refusal(400, 'A file is not valid base64.');
  }
}

/**
 * The end of the UUID of each prompt that stands for a message of `useChat`. An edit keeps its message's id, while a
 * session takes an id once, and after a restart shows only those that are UUIDs.
 */
export async function idTailOf(messageId: string): Promise<string> {
  const hash = new Uint8Array(await crypto.subtle.digest('SHA-256', new TextEncoder().encode(messageId)));
  const hex = Array.from(hash, (byte) => byte.toString(16).padStart(2, '0')).join('');
  return hex.replace(/^(.{4})(.{3})(.{3})(.{12}).*/, '-$1-4$2-8$3-$4');
}

export const answerTo = (requestId: string, message: UIMessage | undefined): UIMessage['parts'][number]['approval'] =>
  message?.parts.find(({ approval }) => approval?.id === requestId && approval.approved !== undefined)?.approval;

/** A `respond` for each answer in the message to a request that is still pending. */
export const answersIn = (message: UIMessage, { pendingPermissions }: Conversation): object[] =>
  pendingPermissions.flatMap((request) => {
    const { approved, reason } = answerTo(request.id, message) ?? {};
    if (approved === undefined) return [];
    const allowed =
      isQuestion(request) && reason
        ? answer(request, Object.fromEntries(request.input.questions.map(({ question }) => [question, reason])))
        : allow();
    return { type: 'respond', id: request.id, decision: approved ? allowed : deny(reason) };
  });
