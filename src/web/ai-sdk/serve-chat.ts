import { firstValueFrom, map, takeWhile } from 'rxjs';
import { allow, answer, deny, isQuestion, type Conversation } from '../../operators/index.js';
import { parseCommand, parseOrRefuse } from '../command.js';
import { jsonPieces } from '../json-pieces.js';
import { pullLatest } from '../pull-latest.js';
import { readBody } from '../read-body.js';
import { Refusal, replyToRefusal } from '../refusal.js';
import { runCommand, type ServedSession } from '../run-command.js';
import { withDefaults, type ServeOptions } from '../serve-options.js';
import { encode, statesDuring, STREAM_HEADERS } from '../serve-session.js';
import { followTurn, isInTurn } from './follow-turn.js';
import { chunksOfProgress } from './to-ui-message-stream.js';
import { chatRequest, type UIMessage } from './ui-message.js';

const HEADERS = { ...STREAM_HEADERS, 'x-vercel-ai-ui-message-stream': 'v1' };

function blockOf({ type, text, url = '', mediaType = '' }: UIMessage['parts'][number]): object[] {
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

/** A `respond` for each answer in the message to a request that is still pending. */
const answersIn = ({ parts }: UIMessage, { pendingPermissions }: Conversation): object[] =>
  pendingPermissions.flatMap((request) => {
    const { approved, reason } = parts.find(({ approval }) => approval?.id === request.id)?.approval ?? {};
    if (approved === undefined) return [];
    const allowed =
      isQuestion(request) && reason
        ? answer(request, Object.fromEntries(request.input.questions.map(({ question }) => [question, reason])))
        : allow();
    return { type: 'respond', id: request.id, decision: approved ? allowed : deny(reason) };
  });

/**
 * Serves a session to the AI SDK's `useChat`. POST takes a prompt, an edit, a regeneration or the answers to approvals,
 * GET resumes the running turn, and DELETE stops it. A turn goes on when its request ends. It checks no identity.
 *
 * @example
 * export const POST = serveChat(claude.session({ id }));
 */
export function serveChat(
  session: ServedSession,
  options: Pick<ServeOptions, 'describeError' | 'maxBodyBytes' | 'maxQueued'> = {},
): (request: Request) => Promise<Response> {
  const settings = withDefaults(options);

  async function run(command: object, isOptional = false): Promise<void> {
    const { status, error = '' } = await runCommand(session, parseCommand(command), settings);
    if (status !== 204 && !isOptional) throw new Refusal(status, error);
  }

  function reply(request: Request, promptId?: string, shown?: UIMessage): Response {
    const progress$ = followTurn(statesDuring(request, session), promptId).pipe(
      // `useChat` sends an answer only after the stream that asked has ended.
      map((progress) => {
        const isAsking = progress.start !== Infinity && progress.state!.pendingPermissions.length > 0;
        return isAsking ? { ...progress, ending: progress.ending ?? {} } : progress;
      }),
      takeWhile(({ ending }) => !ending, true),
    );
    const chunksOf = chunksOfProgress(settings, shown);
    const body = pullLatest(progress$, function* (progress) {
      for (const chunk of chunksOf(progress))
        for (const text of jsonPieces('data: ', chunk, '\n\n')) yield encode(text);
      if (progress.ending) yield encode('data: [DONE]\n\n');
    });
    return new Response(body, { headers: HEADERS });
  }

  async function post(request: Request): Promise<Response> {
    const { trigger, messageId, messages } = parseOrRefuse(chatRequest, await readBody(request, settings.maxBodyBytes));
    const [message] = messages;
    const state = await firstValueFrom(session.state$);
    if (message.role === 'assistant') {
      for (const command of answersIn(message, state)) await run(command, true);
      return reply(request, undefined, message);
    }
    const { id } = message;
    // It is checked before a rewind drops anything.
    const submit = parseCommand({ type: 'submit', id, prompt: message.parts.flatMap(blockOf) });
    if (trigger === 'regenerate-message' || messageId === id) {
      // `regenerate` is also how `useChat` tries again with a prompt that never arrived.
      await run({ type: 'rewind', id }, !state.messages.some((known) => known.id === id));
    }
    await run(submit);
    return reply(request, id);
  }

  async function handle(request: Request): Promise<Response> {
    if (request.method === 'POST') return post(request);
    if (request.method === 'DELETE') await run({ type: 'interrupt' });
    else if (request.method !== 'GET')
      return new Response(null, { status: 405, headers: { allow: 'GET, POST, DELETE' } });
    else if (isInTurn(await firstValueFrom(session.state$))) return reply(request);
    return new Response(null, { status: 204 });
  }

  return (request) =>
    handle(request).catch((failure: unknown) => {
      // `useChat` shows the body as the error's message.
      const { status, error } = replyToRefusal(failure);
      return new Response(error, { status });
    });
}
