import { catchError, distinctUntilChanged, map, of, startWith, switchMap, timer, type OperatorFunction } from 'rxjs';
import { textSoFar, type QuerySource } from 'rxclaude';

const SHORTEST_DRAFT = 3;

const systemPrompt = 'Reply with a few words that continue the text, and with nothing else.';

/**
 * Turns a draft, as it is typed, into a growing suggestion. A key clears the suggestion and stops its run at once, and
 * the next run starts only after a pause.
 */
export const suggest =
  (claude: QuerySource, pauseMs = 300): OperatorFunction<string, string> =>
  (drafts$) =>
    drafts$.pipe(
      map((draft) => draft.trim()),
      distinctUntilChanged(),
      switchMap((draft) => {
        if (draft.length < SHORTEST_DRAFT) return of('');
        return timer(pauseMs).pipe(
          switchMap(() => claude.query(draft, { sealed: true, systemPrompt })),
          textSoFar(),
          // A failed suggestion must not end the stream of drafts.
          catchError((error: Error) => of(`(${error.message})`)),
          startWith(''),
        );
      }),
      distinctUntilChanged(),
    );
