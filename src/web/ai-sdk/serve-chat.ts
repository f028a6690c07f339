import { firstValueFrom, map, takeWhile } from 'rxjs';
import { deny, type Conversation } from '../../operators/index.js';
import { parseCommand, parseOrRefuse } from '../command.js';
import { jsonPieces } from '../json-pieces.js';
import { newId } from '../new-id.js';
import { pullLatest } from '../pull-latest.js';
import { readBody } from '../read-body.js';
import { Refusal, replyToRefusal } from '../refusal.js';
import { runCommand, type ServedSession } from '../run-command.js';
import { withDefaults, type ServeOptions } from '../serve-options.js';
import { encode, statesDuring, STREAM_HEADERS } from '../serve-session.js';
import { dropHistory } from './drop-history.js';
import { followTurn, isInTurn, type Submitted } from './follow-turn.js';
import { answersIn, answerTo, blockOf, idTailOf } from './read-message.js';
import { chunksOfProgress } from './to-ui-message-stream.js';
import { chatRequest, type UIMessage } from './ui-message.js';

const HEADERS = { ...STREAM_HEADERS, 'x-vercel-ai-ui-message-stream': 'v1' };

// It ends the turn, whose next request the client would never be shown.
const OVERTAKEN = deny('The user sent a new message instead.', { interrupt: true });

/** The requests that wait for `respond`. */
const heldIn = ({ pendingPermissions }: Conversation) => pendingPermissions.filter(({ automatic }) => !automatic);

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

  async function run(command: object): Promise<void> {
    const { status, error = '' } = await runCommand(session, parseCommand(command), settings);
    // An answer that comes too late is no error: the stream shows what became of the call.
    if (status !== 204 && status !== 409) throw new Refusal(status, error);
  }

  function reply(request: Request, submitted?: Submitted, shown?: UIMessage): Response {
    const progress$ = followTurn(statesDuring(request, session), submitted).pipe(
      // `useChat` sends an answer only after the stream that asked has ended.
      map((progress) => {
        const isAsking = progress.start !== Infinity && heldIn(progress.state!).some(({ id }) => !answerTo(id, shown));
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
    const body = await readBody(request, settings.maxBodyBytes, dropHistory(settings.maxBodyBytes));
    const { trigger, messageId, messages } = parseOrRefuse(chatRequest, body);
    const [message] = messages;
    const state = await firstValueFrom(session.state$);
    if (message.role === 'assistant') {
      for (const command of answersIn(message, state)) await run(command);
      return reply(request, undefined, message);
    }
    const isReplacement = trigger === 'regenerate-message' || messageId === message.id;
    const tail = await idTailOf(message.id);
    const id = (isReplacement ? newId().slice(0, 8) : '00000000') + tail;
    // It is checked before a rewind drops anything.
    const submit = parseCommand({ type: 'submit', id, prompt: message.parts.flatMap(blockOf) });
    // `regenerate` is also how `useChat` tries again with a prompt that never arrived.
    const replaced = isReplacement && state.messages.find((known) => known.id.endsWith(tail));
    if (replaced) await run({ type: 'rewind', id: replaced.id });
    const before = await firstValueFrom(session.state$);
    await run(submit);
    // `useChat` answers only in its last message, so the requests from before a new prompt would wait for ever.
    const isNew = ![...before.messages, ...before.queued].some((known) => known.id === id);
    for (const held of isNew ? heldIn(before) : []) await run({ type: 'respond', id: held.id, decision: OVERTAKEN });
    return reply(request, { id, before });
  }

  async function get(request: Request): Promise<Response> {
    const state = await firstValueFrom(session.state$);
    if (!isInTurn(state)) return new Response(null, { status: 204 });
    // A suspended turn that waits for an answer is set going by that answer. Resuming it would start its `holdMs`.
    const isWaiting = heldIn(state).length > 0;
    if (!isWaiting && ['suspended', 'awaiting_approval'].includes(state.status)) await run({ type: 'resume' });
    return reply(request);
  }

  async function handle(request: Request): Promise<Response> {
    if (request.method === 'POST') return post(request);
    if (request.method === 'GET') return get(request);
    if (request.method !== 'DELETE')
      return new Response(null, { status: 405, headers: { allow: 'GET, POST, DELETE' } });
    await run({ type: 'interrupt' });
    return new Response(null, { status: 204 });
  }

  return (request) =>
    handle(request).catch((failure: unknown) => {
      // `useChat` shows the body as the error's message.
      const { status, error } = replyToRefusal(failure);
      return new Response(error, { status });
    });
}
