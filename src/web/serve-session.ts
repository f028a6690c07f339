import { firstValueFrom } from 'rxjs';
import { invalidOptions } from '../errors/claude-error.js';
import type { Session } from '../session/session.js';
import type { ErrorWording } from './public-view.js';
import { readCommand, type Command } from './read-command.js';
import { rebuildDecision } from './rebuild-decision.js';
import { Refusal } from './refusal.js';
import { stateStream } from './state-stream.js';

/** The part of a session that a browser reaches. */
export type ServedSession = Pick<Session, 'state$' | 'submit' | 'respond' | 'interrupt'>;

/** What a browser may do, beyond sending prompts, stopping, and answering one request at a time. */
export interface ServeOptions extends ErrorWording {
  /** Lets it allow a kind of call for the rest of the session. The server picks the rule. Default: false. */
  readonly allowForSession?: boolean;
  /** Lets it change a call's input, and so run any command that it likes. Default: false. */
  readonly allowUpdatedInput?: boolean;
  /** The size of the largest command. Default: 8 MiB. */
  readonly maxBodyBytes?: number;
  /** How many prompts may wait for their turn. Default: 20. */
  readonly maxQueued?: number;
}

const STREAM_HEADERS = {
  'content-type': 'text/event-stream',
  'cache-control': 'no-store, no-transform',
  'x-content-type-options': 'nosniff',
  'x-accel-buffering': 'no',
};

/**
 * Serves a session to {@link connectSession}: its state by GET, as server-sent events, and commands by POST.
 * The handler keeps no state, so it can be made for each request. It checks no identity: put your own auth in front.
 *
 * @example
 * export const GET = serveSession(claude.session({ id }));
 * export const POST = GET;
 */
export function serveSession(
  session: ServedSession,
  options: ServeOptions = {},
): (request: Request) => Promise<Response> {
  const { maxBodyBytes = 8 * 2 ** 20, maxQueued = 20 } = options;
  for (const [name, limit] of Object.entries({ maxBodyBytes, maxQueued })) {
    if (typeof limit !== 'number' || !(limit >= 1)) throw invalidOptions(`"${name}" must be a number, 1 or more.`);
  }

  async function carryOut(command: Command): Promise<void> {
    if (command.type === 'interrupt') return session.interrupt();
    const state = await firstValueFrom(session.state$);
    if (command.type === 'submit') {
      const isResent = state.queued.some(({ id }) => id === command.id);
      if (!isResent && state.queued.length >= maxQueued)
        throw new Refusal(429, `${maxQueued} prompts are waiting already.`);
      return session.submit(command.prompt, { id: command.id });
    }
    const request = state.pendingPermissions.find(({ id }) => id === command.id);
    if (!request || !session.respond(request.id, rebuildDecision(command.decision, request, options))) {
      throw new Refusal(409, 'The request is no longer pending.');
    }
  }

  return async (request) => {
    if (request.method === 'GET') {
      return new Response(stateStream(session.state$, request, options), { headers: STREAM_HEADERS });
    }
    if (request.method !== 'POST') return new Response(null, { status: 405, headers: { allow: 'GET, POST' } });
    try {
      await carryOut(await readCommand(request, maxBodyBytes));
      return new Response(null, { status: 204 });
    } catch (error) {
      if (error instanceof Refusal) return Response.json({ error: error.message }, { status: error.status });
      throw error;
    }
  };
}
