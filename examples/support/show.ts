import { connect, ignoreElements, merge, tap, type MonoTypeOperatorFunction } from 'rxjs';
import { cumulativeCost, textDeltas, toolCalls, type ClaudeEvent, type ToolCall } from 'rxclaude';
import { print, printLine } from './terminal.js';

function printCall({ name, input, output, isError }: ToolCall): void {
  printLine(`  ${isError ? '✗' : '✓'} ${name} ${String(input.command ?? input.file_path ?? '')}`);
  if (isError || name === 'Bash') for (const line of output.split('\n', 3)) printLine(`      ${line.slice(0, 100)}`);
}

/** Passes a run on, and prints three views of it: its text, its tool calls and what it has cost so far. */
export const show = (): MonoTypeOperatorFunction<ClaudeEvent> =>
  connect((events$) => {
    const views$ = merge(
      // A new paragraph follows a tool's line, which has ended the last one.
      events$.pipe(
        textDeltas(),
        tap((text) => print(text.replace(/^\n\n/, '\n'))),
      ),
      events$.pipe(toolCalls(), tap(printCall)),
      events$.pipe(
        cumulativeCost(),
        tap((usd) => printLine(`  $${usd.toFixed(4)} so far`)),
      ),
    );
    return merge(views$.pipe(ignoreElements()), events$);
  });
