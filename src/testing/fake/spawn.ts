import { asyncScheduler, Observable, of } from 'rxjs';
import { ClaudeError, type Command, type ProcessEvent, type Spawn } from '../../index.js';
import { invalidOptions, Mailbox, messageOf } from '../../internal.js';
import { inOrder } from './in-order.js';
import { CLI_VERSION } from '../builders/ids.js';
import type { FakeProcess, FakeRun } from './log.js';
import { FakeCli, flagValues } from './process.js';
import type { SharedState, StoredConversation } from './shared-state.js';
import type { FakeHost } from './storage.js';

/** The conversation that a command opens. It throws what the CLI says when it cannot. */
function conversationOf(shared: SharedState, command: Command): StoredConversation {
  const [newId] = flagValues(command, '--session-id');
  const [resume] = flagValues(command, '--resume');
  if (newId && shared.find(newId)) throw new Error(`Error: Session ID ${newId} is already in use.`);
  const latest = command.args.includes('--continue') ? [...shared.conversations.values()].at(-1) : undefined;
  const earlier = resume ? shared.find(resume) : latest;
  if (resume && !earlier) throw invalidOptions(`No conversation found with session ID: ${resume}`);
  if (earlier && !command.args.includes('--fork-session')) return earlier;
  return { events: [], usedIds: new Map(), totalUsd: 0, ...structuredClone(earlier), id: newId ?? shared.newId() };
}

function subcommand$({ args }: Command): Observable<ProcessEvent> {
  if (args.join() !== '--version') throw invalidOptions('fakeClaude runs prompts, and none of the subcommands.');
  return of<ProcessEvent[]>({ type: 'line', line: `${CLI_VERSION} (Claude Code)` }, { type: 'exit', exitCode: 0 });
}

/** A `spawn` whose processes speak the CLI's protocol, and take no time of their own. */
export const fakeSpawn =
  (shared: SharedState, host: FakeHost): Spawn =>
  (command, stdin$) =>
    new Observable<ProcessEvent>((subscriber) => {
      if (!command.args.includes('--input-format=stream-json')) return subcommand$(command).subscribe(subscriber);
      const mailbox = new Mailbox(crash);
      const process: FakeProcess = {
        command,
        startedAt: asyncScheduler.now(),
        kill: () => mailbox.post(() => exit(137, 'crashed')),
      };
      let cli: FakeCli | undefined;

      function end(outcome: FakeRun['outcome']): void {
        process.endedAt ??= asyncScheduler.now();
        cli?.turns.close(host.isAlive ? outcome : 'suspended');
      }
      function exit(exitCode: number, outcome: FakeRun['outcome']): void {
        end(outcome);
        subscriber.next({ type: 'exit', exitCode });
        subscriber.complete();
      }
      function crash(error: unknown): void {
        end('crashed');
        if (error instanceof ClaudeError) return subscriber.error(error);
        subscriber.next({ type: 'stderr', text: `${messageOf(error)}\n` });
        exit(1, 'crashed');
      }
      function print(line: string): void {
        if (process.endedAt === undefined) subscriber.next({ type: 'line', line });
      }
      function read(line: string): void {
        if (!host.isAlive) return;
        try {
          cli ??= new FakeCli(shared, conversationOf(shared, command), command, mailbox, print, crash);
          cli.read(line);
        } catch (error) {
          crash(error);
        }
      }

      shared.processes.push(process);
      subscriber.add(() => end('stopped'));
      return stdin$
        .pipe(inOrder(mailbox))
        .subscribe({ next: read, error: () => exit(143, 'stopped'), complete: () => exit(0, 'stopped') });
    });
