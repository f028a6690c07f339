import {
  allow,
  allowForSession,
  answer,
  deny,
  isQuestion,
  type PermissionDecision,
  type PermissionRequest,
  type QuestionRequest,
} from '../operators/index.js';
import type { AskedDecision } from './command.js';
import { Refusal } from './refusal.js';
import type { ServeOptions } from './serve-options.js';

/** Of the browser's input, only an answer to each question that was really asked is kept. */
function answersIn(input: Record<string, unknown>, request: QuestionRequest): Record<string, string> {
  const asked = new Set(request.input.questions.map(({ question }) => question));
  const answers = Object.entries(input.answers ?? {});
  if (answers.every(([question, reply]) => asked.has(question) && typeof reply === 'string')) {
    return Object.fromEntries(answers);
  }
  throw new Refusal(400, 'Each answer must be text, under a question that was asked.');
}

/** Makes the decision anew from the server's own copy of the request, so that a browser can slip nothing in. */
export function rebuildDecision(
  asked: AskedDecision,
  request: PermissionRequest,
  options: ServeOptions,
): PermissionDecision {
  if (asked.behavior === 'deny') return deny(asked.message, asked.interrupt ? { interrupt: true } : {});
  const { updatedInput, updatedPermissions, forSession } = asked;
  if (updatedPermissions !== undefined) {
    throw new Refusal(403, "A browser cannot write permission rules. Send { behavior: 'allow', forSession: true }.");
  }
  if (isQuestion(request)) return answer(request, answersIn(updatedInput ?? {}, request));
  if (forSession && !options.allowForSession) {
    throw new Refusal(403, 'The server allows one call at a time. See the allowForSession option of serveSession.');
  }
  if (forSession && request.suppressAlwaysAllowRule) {
    throw new Refusal(403, 'This call can be allowed only once.');
  }
  if (updatedInput && !options.allowUpdatedInput) {
    throw new Refusal(403, "The server allows no change to a call's input. See allowUpdatedInput of serveSession.");
  }
  return { ...(forSession ? allowForSession(request) : allow()), ...(updatedInput && { updatedInput }) };
}
