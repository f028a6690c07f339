import { catchError, from, map, mergeMap, of, scan, startWith, type Observable } from 'rxjs';
import { ClaudeError, result, type Budget, type ErrorCode, type QuerySource } from 'rxclaude';

export interface Job {
  readonly instruction: string;
  readonly files: readonly string[];
  readonly signal?: AbortSignal;
}

export interface Outcome {
  readonly file: string;
  readonly status: 'edited' | 'unchanged' | ErrorCode;
  readonly costUsd: number;
}

/**
 * Edits the files, four at a time, under one cap, and emits the outcomes so far after each.
 * Once the budget is spent or the signal has fired, the files that are left end at once, and start no process.
 */
export function editFiles(source: QuerySource, budget: Budget, job: Job): Observable<Outcome[]> {
  const { instruction, files, signal } = job;

  const edit = (file: string): Observable<Outcome> =>
    source.query(`${instruction}\nChange only this file: ${file}`, { budget, signal, retry: { count: 3 } }).pipe(
      result(),
      map(({ toolCalls, costUsd }): Outcome => {
        const wasEdited = toolCalls.some(({ name, isError }) => name === 'Edit' && !isError);
        return { file, status: wasEdited ? 'edited' : 'unchanged', costUsd };
      }),
      catchError((error: unknown) => {
        if (!(error instanceof ClaudeError)) throw error;
        return of({ file, status: error.code, costUsd: error.costUsd ?? 0 });
      }),
    );

  return from(files).pipe(
    mergeMap(edit, 4),
    scan((outcomes: Outcome[], outcome) => [...outcomes, outcome], []),
    startWith([]),
  );
}
