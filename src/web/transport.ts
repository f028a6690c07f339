import type { Observable } from 'rxjs';
import { ClaudeError } from '../operators/index.js';
import type { Reply } from './wire.js';

/** A way to a served session. Each subscription is one request, and a `ClaudeError` says whether to make it again. */
export interface Transport {
  /** The text of the server's events, in pieces of any size. */
  readonly text$: Observable<string>;
  send(command: object): Observable<Reply>;
}

/** The error for a reply that is no success, in the server's words if it has any. */
export function errorOfReply({ status, error, code }: Reply): ClaudeError {
  const message = typeof error === 'string' ? error : `The server answered with HTTP ${status}.`;
  if (status === 422 && code) return new ClaudeError(code, message);
  if (status === 401) return new ClaudeError('auth', message);
  if (status === 429) return new ClaudeError('rate_limit', message);
  return new ClaudeError(status >= 500 || status === 408 ? 'server' : 'invalid_request', message);
}

/** Whether the connection failed, so that another try may get through. */
export const isTransient = (error: unknown): boolean => !(error instanceof ClaudeError) || error.retryable;
