import { catchError, concat, defer, first, ignoreElements, map, of, timer, type Observable } from 'rxjs';
import type { ClaudeError } from '../errors/claude-error.js';
import { hasTranscript } from '../options/compile.js';
import { streamingLaunch } from '../options/streaming-launch.js';
import type { Transcripts } from '../connection/host.js';
import { inOrder } from '../connection/scheduling.js';
import type { UserMessage } from '../connection/user-message.js';
import type { Bookmark } from './bookmark.js';
import type { Turn } from './turn.js';

/** The model sees its earlier tool results, and not the error. Sending the prompt again would repeat the tools. */
const CONTINUE: UserMessage = { content: 'continue', isLiteral: true };

export interface Retry {
  readonly turn: Turn;
  readonly prompt: UserMessage;
  readonly error: ClaudeError;
  readonly delayMs: number;
  readonly bookmark: Bookmark;
  readonly transcripts: Transcripts;
  /** The retry is safe, and its pause begins. */
  onPause(): void;
}

function nextMessage$({ turn, prompt, error, bookmark, transcripts }: Retry): Observable<UserMessage> {
  const unsafe = (why: string): ClaudeError =>
    error.with({
      retryable: false,
      message: `${error.message} It was not retried: ${why}, so a tool could run twice.`,
    });
  const resumed = (): UserMessage => ((bookmark.isStored = true), CONTINUE);
  const path = hasTranscript(bookmark.options) ? bookmark.transcriptPath : undefined;
  const hasRunTools = turn.toolsRun > 0;
  const isProcessAlive = turn.connection?.isEnding === false;

  if (!isProcessAlive && turn.connection?.activity.hasBackgroundAgents) throw unsafe('a background subagent was lost');
  if (turn.submittedAs === undefined || (!prompt.isLiteral && !hasRunTools)) return of(prompt);
  if (isProcessAlive) return of(CONTINUE);
  if (path === undefined) {
    if (hasRunTools) throw unsafe('a tool has started and there is no transcript');
    return of(prompt);
  }
  if (hasRunTools) {
    return transcripts.hasToolResults(path, turn.unconfirmedCalls).pipe(
      catchError(() => of(false)),
      map((hasAll) => {
        if (!hasAll) throw unsafe('a tool has started and the transcript lacks its result');
        return resumed();
      }),
    );
  }
  return transcripts.read(path, streamingLaunch(bookmark.options).command).pipe(
    first((event) => event.type === 'prompt' && event.id === turn.submittedAs),
    map(resumed),
    catchError(() => of(prompt)),
  );
}

/** After a pause, emits what to send so that a failed turn goes on. Errors where that could run a tool twice. */
export function retry$(retry: Retry): Observable<UserMessage> {
  const message$ = defer(() => nextMessage$(retry).pipe(inOrder()));
  const pause$ = defer(() => (retry.onPause(), timer(retry.delayMs).pipe(inOrder())));
  // Asked twice: an unsafe retry is refused at once, and the process can also die during the pause.
  return concat(concat(message$, pause$).pipe(ignoreElements()), message$);
}
