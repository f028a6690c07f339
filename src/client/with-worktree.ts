import { existsSync } from 'node:fs';
import { resolve } from 'node:path';
import { concatMap, defer, of, switchMap, type Observable } from 'rxjs';
import { configDirOf } from '../disk/config-dir.js';
import type { RunWorktree } from '../disk/run-worktree.js';
import { tryParseJson } from '../events/try-parse-json.js';
import { isTranscriptPath } from '../options/checks.js';
import { environmentOf } from '../process/environment.js';
import type { Command, LineEvent, ProcessEvent, Spawn } from '../process/spawn.js';

type Worktrees = typeof import('../disk/run-worktree.js');

interface Plan {
  readonly command: Command;
  readonly worktree?: RunWorktree;
}

const isFlag = (name: string) => (arg: string) => arg === name || arg.startsWith(`${name}=`);
const has = ({ args }: Command, name: string): boolean => args.some(isFlag(name));
const valueOf = ({ args }: Command, name: string): string | undefined =>
  args.find(isFlag(name))?.slice(name.length + 1) || undefined;

const mayUseWorktree = (command: Command): boolean =>
  has(command, '--input-format') && (has(command, '--worktree') || has(command, '--resume'));

function naming(command: Command, { name }: RunWorktree): Command {
  const others = command.args.filter((arg) => !isFlag('--worktree')(arg));
  return { ...command, args: [...others, `--worktree=${name}`] };
}

/** The worktree that the resumed conversation was last in, if the folder from which it went there still exists. */
async function lastWorktree(worktrees: Worktrees, command: Command): ReturnType<Worktrees['worktreeOfTranscript']> {
  const resume = valueOf(command, '--resume');
  if (resume === undefined) return undefined;
  const { findTranscript } = await import('../disk/transcript.js');
  const transcript = isTranscriptPath(resume)
    ? resolve(command.cwd ?? '', resume)
    : await findTranscript(configDirOf(environmentOf(command)), resume);
  const last = transcript && (await worktrees.worktreeOfTranscript(transcript, has(command, '--session-mirror')));
  return last && existsSync(last.cwd) ? last : undefined;
}

async function plan(worktrees: Worktrees, command: Command): Promise<Plan> {
  const isAsked = has(command, '--worktree');
  const isFork = has(command, '--fork-session');
  const name = valueOf(command, '--worktree');
  // A fork is a new conversation, so one that asks for a worktree gets its own.
  const last = name !== undefined || (isAsked && isFork) ? undefined : await lastWorktree(worktrees, command);
  if (!last && !isAsked) return { command };
  const start = last ? { ...command, cwd: last.cwd } : command;
  const worktree = await worktrees.planWorktree(start.cwd, last?.name ?? name);
  // On a plain resume the CLI goes back into a worktree that is there. Otherwise it must be given the name.
  if (!isAsked && !isFork && existsSync(worktree.path)) return { command, worktree };
  return { command: naming(start, worktree), worktree };
}

function reporting(worktrees: Worktrees, worktree: RunWorktree, event: LineEvent): LineEvent {
  if (!event.line.includes('"type":"result"')) return event;
  // The connection reports a line that is not JSON.
  const frame = tryParseJson(event.line) as { type?: unknown } | undefined;
  if (frame?.type !== 'result') return event;
  return { ...event, line: JSON.stringify({ ...frame, worktree: worktrees.describeWorktree(worktree) }) };
}

function tending(worktrees: Worktrees, worktree: RunWorktree, command: Command) {
  return (event: ProcessEvent): Observable<ProcessEvent> => {
    if (event.type === 'line') return of(reporting(worktrees, worktree, event));
    if (event.type !== 'exit') return of(event);
    // A daemon that is kept may still be working in it.
    const isNew = worktree.isNew && command.endDaemons === true;
    return defer(async () => {
      // A worktree that cannot be released stays, which is no reason to fail the run.
      await worktrees.releaseWorktree({ ...worktree, isNew }, configDirOf(environmentOf(command))).catch(() => {});
      return event;
    });
  };
}

/**
 * Looks after the git worktree of each CLI that a source starts on this machine. It adds the worktree to each result,
 * releases it before the exit is reported, and makes it again for a conversation that is resumed after it was removed.
 */
export const withWorktree =
  (spawn: Spawn): Spawn =>
  (wanted, ...streams) => {
    if (!mayUseWorktree(wanted)) return spawn(wanted, ...streams);
    return defer(async () => {
      const worktrees = await import('../disk/run-worktree.js');
      // What is wrong with an id or a folder is for the CLI to say.
      const planned = await plan(worktrees, wanted).catch((): Plan => ({ command: wanted }));
      return { worktrees, ...planned };
    }).pipe(
      switchMap(({ worktrees, command, worktree }) => {
        const process$ = spawn(command, ...streams);
        return worktree ? process$.pipe(concatMap(tending(worktrees, worktree, command))) : process$;
      }),
    );
  };
