import { defer, EMPTY, fromEvent, takeUntil, type Observable } from 'rxjs';
import type { Conversation } from '../operators/index.js';
import { parseCommand } from './command.js';
import { readBody } from './read-body.js';
import { replyToRefusal, toResponse } from './refusal.js';
import { runCommand, type ServedSession } from './run-command.js';
import { withDefaults, type ServeOptions } from './serve-options.js';
import { stateStream } from './state-stream.js';

export const STREAM_HEADERS = {
  'content-type': 'text/event-stream',
  'cache-control': 'no-store, no-transform',
  'x-content-type-options': 'nosniff',
  'x-accel-buffering': 'no',
};

const encoder = new TextEncoder();

export const encode = (text: string): Uint8Array => encoder.encode(text);

/** The states, for as long as the request lasts. */
export const statesDuring = (request: Request, { state$ }: ServedSession): Observable<Conversation> =>
  defer(() => (request.signal.aborted ? EMPTY : state$.pipe(takeUntil(fromEvent(request.signal, 'abort')))));

/**
 * Serves a session to {@link connectSession}: its state by GET, as server-sent events, and commands by POST.
 * The handler can be made for each request. It checks no identity: put your own auth in front.
 *
 * @example
 * export const GET = serveSession(claude.session({ id }));
 * export const POST = GET;
 */
export function serveSession(
  session: ServedSession,
  options: ServeOptions = {},
): (request: Request) => Promise<Response> {
  const settings = withDefaults(options);
  return async (request) => {
    if (request.method === 'GET') {
      return new Response(stateStream(statesDuring(request, session), settings, encode), { headers: STREAM_HEADERS });
    }
    if (request.method !== 'POST') return new Response(null, { status: 405, headers: { allow: 'GET, POST' } });
    return readBody(request, settings.maxBodyBytes)
      .then((json) => runCommand(session, parseCommand(json), settings))
      .catch(replyToRefusal)
      .then(toResponse);
  };
}
