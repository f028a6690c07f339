import { catchError, defaultIfEmpty, defer, first, map, of, type Observable } from 'rxjs';
import type { ClaudeError } from '../errors/claude-error.js';
import { hasTranscript } from '../options/compile.js';
import { streamingLaunch } from '../options/streaming-launch.js';
import type { Transcripts } from '../protocol/host.js';
import type { UserMessage } from '../protocol/user-message.js';
import type { Bookmark } from './bookmark.js';
import type { Turn } from './turn.js';

/** The model sees its earlier tool results, and not the error. Sending the prompt again would repeat the tools. */
const CONTINUE: UserMessage = { content: 'continue', isLiteral: true };

export interface FailedTurn {
  readonly turn: Turn;
  readonly prompt: UserMessage;
  readonly error: ClaudeError;
  readonly isProcessAlive: boolean;
}

/** Emits what to send so that a failed turn goes on. Errors where that could run a tool twice. */
export function nextAttempt$(
  { turn, prompt, error, isProcessAlive }: FailedTurn,
  bookmark: Bookmark,
  transcripts: Transcripts,
): Observable<UserMessage> {
  const unsafe = (why: string): ClaudeError =>
    error.with({
      retryable: false,
      message: `${error.message} It was not retried: ${why}, so a tool could run twice.`,
    });
  const path = hasTranscript(bookmark.options) ? bookmark.transcriptPath : undefined;
  const resumed = (): UserMessage => ((bookmark.isStored = true), CONTINUE);

  return defer(() => {
    const hasRunTools = turn.toolsRun > 0;
    if (turn.lostSubagents) throw unsafe('the work of a background subagent was lost');
    if (turn.submittedAs === undefined || (!prompt.isLiteral && !hasRunTools)) return of(prompt);
    if (isProcessAlive) return of(CONTINUE);
    if (path === undefined) {
      if (hasRunTools) throw unsafe('a tool has started and there is no transcript');
      return of(prompt);
    }
    if (hasRunTools) {
      return transcripts.hasToolResults(path, turn.startedCalls).pipe(
        catchError(() => of(false)),
        map((hasAll) => {
          if (!hasAll) throw unsafe('a tool has started and the transcript lacks its result');
          return resumed();
        }),
      );
    }
    return transcripts.read(path, streamingLaunch(bookmark.options).command).pipe(
      first((event) => event.type === 'prompt' && event.id === turn.submittedAs, undefined),
      catchError(() => of(undefined)),
      defaultIfEmpty(undefined),
      map((stored) => (stored ? resumed() : prompt)),
    );
  });
}
