import { concat, defer, EMPTY, takeWhile, tap, type Observable } from 'rxjs';
import type { ClaudeEvent } from '../events/claude-event.js';
import { hasTranscript } from '../options/compile.js';
import { streamingLaunch } from '../options/streaming-launch.js';
import type { Transcripts } from '../connection/host.js';
import type { Bookmark } from './bookmark.js';

/** What was said before a session was opened: under its own id if that exists, else in the conversation it takes up. */
export function history$(bookmark: Bookmark, transcripts: Transcripts): Observable<ClaudeEvent> {
  const { options } = bookmark;
  const { sessionId, resume, resumeSessionAt } = options;
  const { command } = streamingLaunch(options);
  const own$ = sessionId && hasTranscript(options) ? transcripts.read(sessionId, command) : EMPTY;
  const isKept = (event: ClaudeEvent): boolean =>
    !resumeSessionAt || !('uuid' in event) || event.uuid !== resumeSessionAt;
  return concat(
    own$.pipe(tap(() => (bookmark.isStored = true))),
    defer(() =>
      resume && !bookmark.isStored ? transcripts.read(resume, command).pipe(takeWhile(isKept, true)) : EMPTY,
    ),
  );
}
