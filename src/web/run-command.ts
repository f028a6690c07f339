import QuickLRU from 'quick-lru';
import { firstValueFrom } from 'rxjs';
import type { Session } from '../index.js';
import { ClaudeError, type Conversation } from '../operators/index.js';
import type { Command } from './command.js';
import { publicError } from './public-view.js';
import { rebuildDecision } from './rebuild-decision.js';
import { Refusal, replyToRefusal } from './refusal.js';
import type { ServeSettings } from './serve-options.js';
import type { Reply } from './wire.js';

/** The part of a session that a browser reaches. */
export type ServedSession = Pick<
  Session,
  'state$' | 'submit' | 'respond' | 'cancel' | 'interrupt' | 'rewind' | 'resume' | 'stopTask'
>;

type CommandOf<Type> = Extract<Command, { type: Type }>;

function respond(
  session: ServedSession,
  state: Conversation,
  { id, decision }: CommandOf<'respond'>,
  settings: ServeSettings,
): boolean {
  const request = state.pendingPermissions.find((pending) => pending.id === id);
  const isElicitation = state.pendingElicitations.some((pending) => pending.id === id);
  if (request && 'behavior' in decision) return session.respond(id, rebuildDecision(decision, request, settings));
  if (isElicitation && 'action' in decision) return session.respond(id, decision);
  if (!request && !isElicitation) return false;
  throw new Refusal(400, 'A permission request takes a "behavior", and an elicitation takes an "action".');
}

async function carryOut(session: ServedSession, command: Command, settings: ServeSettings): Promise<void> {
  const state = await firstValueFrom(session.state$);
  switch (command.type) {
    case 'submit':
      if (state.queued.length >= settings.maxQueued && !state.queued.some(({ id }) => id === command.id)) {
        throw new Refusal(429, `${settings.maxQueued} prompts are waiting already.`);
      }
      return session.submit(command.prompt, { id: command.id, when: command.when });
    case 'cancel':
      if (await session.cancel(command.id)) return;
      throw new Refusal(409, 'The prompt is no longer waiting.');
    case 'respond':
      if (respond(session, state, command, settings)) return;
      // A drained session still shows its requests, and this throws there.
      if (state.pendingPermissions.some(({ id }) => id === command.id)) session.resume();
      throw new Refusal(409, 'The request is no longer pending.');
    case 'interrupt':
      return session.interrupt({ keepQueued: command.keepQueued });
    case 'rewind':
      if (command.files && !settings.allowRewindFiles) {
        throw new Refusal(403, 'The server puts no files back. See the allowRewindFiles option.');
      }
      return session.rewind(command.id, { files: command.files });
    case 'resume':
      return session.resume();
    case 'stopTask':
      return session.stopTask(command.id);
  }
}

async function replyTo(session: ServedSession, command: Command, settings: ServeSettings): Promise<Reply> {
  try {
    await carryOut(session, command, settings);
    return { status: 204 };
  } catch (error) {
    if (!(error instanceof ClaudeError)) return replyToRefusal(error);
    // The browser sends it again, and by then the next host may be up.
    const status = error.code === 'aborted' ? 503 : 422;
    return { status, error: publicError(error.toJSON(), settings).message, code: error.code };
  }
}

// Kept by session, since a command can come again through another handler or another socket.
const recentReplies = new WeakMap<object, QuickLRU<string, Promise<Reply>>>();

/** Carries out a command. One that comes again under the same `commandId` only gets the first one's reply. */
export function runCommand(session: ServedSession, command: Command, settings: ServeSettings): Promise<Reply> {
  if (command.commandId === undefined) return replyTo(session, command, settings);
  const replies = recentReplies.get(session.state$) ?? new QuickLRU({ maxSize: 100 });
  recentReplies.set(session.state$, replies);
  const reply = replies.get(command.commandId) ?? replyTo(session, command, settings);
  replies.set(command.commandId, reply);
  return reply;
}
