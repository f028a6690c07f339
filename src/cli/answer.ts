import { access, constants, stat, writeFile } from 'node:fs/promises';
import { dirname } from 'node:path';
import { connect, EMPTY, identity, ignoreElements, lastValueFrom, merge, tap } from 'rxjs';
import {
  ClaudeError,
  handlePermissions,
  result,
  textDeltas,
  type ClaudeEvent,
  type QueryOptions,
  type Result,
} from '../index.js';
import { askOnTerminal } from './approvals.js';
import type { Flags } from './flags.js';
import { described, tracing, type Invocation } from './invocation.js';
import { progressOf } from './progress.js';
import { note, print } from './terminal.js';

const asLine = (text: string): string => (text.endsWith('\n') ? text : `${text}\n`);

function finalOutput(last: Result, { outputFormat, jsonSchema }: Flags): string {
  if (outputFormat === 'json') return asLine(JSON.stringify({ ...last, raw: undefined }));
  return asLine(jsonSchema ? JSON.stringify(last.output) : last.text);
}

/** A mistyped path should show before the answer is paid for. */
async function checkWritable(path: string): Promise<void> {
  const existing = await stat(path).catch(() => undefined);
  if (existing?.isDirectory()) throw new Error(`--output-file needs a file, and ${path} is a folder.`);
  await access(existing ? path : dirname(path), constants.W_OK);
}

/** Runs a query and shows it, or with `--dry-run` shows its command. */
export async function answer(
  { claude, flags }: Invocation,
  prompt: string,
  options: QueryOptions,
  heading: readonly string[] = [],
): Promise<number> {
  const comments = [...heading, `prompt: ${prompt}`];
  if (flags.dryRun) return (print(`${described(claude.describe(prompt, options), comments)}\n`), 0);

  const { outputFormat = 'text', outputFile, quiet } = flags;
  if (outputFile) await checkWritable(outputFile);
  const isLive = process.stdout.isTTY && outputFormat === 'text' && !flags.jsonSchema;
  const isDetailed = !quiet && (flags.verbose ?? process.stderr.isTTY);
  const canAsk = process.stdin.isTTY && process.stderr.isTTY;
  const saved: string[] = [];
  let isMidLine = false;
  let isBelowNote = false;

  function emit(text: string): void {
    if (outputFile) saved.push(text);
    if (!isLive) print(text);
  }
  function stream(text: string): void {
    print(isBelowNote ? text.replace(/^\n\n/, '') : text);
    [isMidLine, isBelowNote] = [!text.endsWith('\n'), false];
  }
  const endLine = (): void => void (isMidLine && stream('\n'));
  function showCost({ costUsd, sessionId }: Pick<ClaudeError, 'costUsd' | 'sessionId'>): void {
    if (isDetailed && costUsd !== undefined && sessionId) note(`$${costUsd.toFixed(4)}, session ${sessionId}`);
  }
  function show(event: ClaudeEvent): void {
    if (outputFormat === 'stream-json') emit(asLine(JSON.stringify(event)));
    const lines = quiet ? [] : progressOf(event, isDetailed);
    if (lines.length > 0 || event.type === 'permission_request') endLine();
    lines.forEach(note);
    isBelowNote ||= lines.length > 0;
  }

  const result$ = claude.query(prompt, { ...options, ...tracing(flags, comments) }).pipe(
    tap(show),
    canAsk ? handlePermissions(askOnTerminal()) : identity,
    connect((events$) =>
      merge(isLive ? events$.pipe(textDeltas(), tap(stream), ignoreElements()) : EMPTY, events$.pipe(result())),
    ),
  );
  const last = await lastValueFrom(result$)
    .finally(endLine)
    .catch((error: unknown) => {
      // A failed run is paid for too, and its session can be resumed.
      if (error instanceof ClaudeError) showCost(error);
      throw error;
    });

  if (outputFormat !== 'stream-json') emit(finalOutput(last, flags));
  const denied = [...new Set(last.permissionDenials.map(({ tool_name }) => tool_name))];
  if (denied.length > 0 && !canAsk && !quiet) note(`Denied: ${denied.join(', ')}. See --allowed-tools.`);
  showCost(last);
  if (outputFile) await writeFile(outputFile, saved);
  return 0;
}
