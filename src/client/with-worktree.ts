import { existsSync } from 'node:fs';
import { resolve } from 'node:path';
import { concatMap, defer, of, switchMap, type Observable } from 'rxjs';
import { configDirOf } from '../disk/config-dir.js';
import type { RunWorktree } from '../disk/run-worktree.js';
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
  has(command, '--input-format') &&
  (has(command, '--worktree') || (has(command, '--resume') && !has(command, '--fork-session')));

function naming(command: Command, { name }: RunWorktree): Command {
  const others = command.args.filter((arg) => !isFlag('--worktree')(arg));
  return { ...command, args: [...others, `--worktree=${name}`] };
}

async function plan(worktrees: Worktrees, command: Command): Promise<Plan> {
  if (has(command, '--worktree')) {
    const worktree = await worktrees.planWorktree(command.cwd, valueOf(command, '--worktree'));
    return { command: naming(command, worktree), worktree };
  }
  const resume = valueOf(command, '--resume') ?? '';
  const { findTranscript } = await import('../disk/transcript.js');
  const transcript = resume.endsWith('.jsonl')
    ? resolve(command.cwd ?? '', resume)
    : await findTranscript(configDirOf(environmentOf(command)), resume);
  const last = transcript && (await worktrees.worktreeOfTranscript(transcript));
  if (!last || !existsSync(last.cwd)) return { command };
  const worktree = await worktrees.planWorktree(last.cwd, last.name);
  // The CLI goes back into a worktree that is there. Without one it would go on in the main checkout.
  return { command: existsSync(worktree.path) ? command : naming({ ...command, cwd: last.cwd }, worktree), worktree };
}

function reporting(worktrees: Worktrees, worktree: RunWorktree, event: LineEvent): LineEvent {
  if (!event.line.includes('"type":"result"')) return event;
  try {
    const frame = JSON.parse(event.line) as { type?: unknown };
    if (frame.type !== 'result') return event;
    return { ...event, line: JSON.stringify({ ...frame, worktree: worktrees.describeWorktree(worktree) }) };
  } catch {
    // The connection reports a line that is not JSON.
    return event;
  }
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
