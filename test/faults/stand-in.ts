import { asyncScheduler, Observable } from 'rxjs';
import { createClaude, type ClientOptions, type ProcessEvent, type Spawn } from 'rxclaude';
import { build } from 'rxclaude/testing';
// With the parser loaded, the client is synchronous.
import '../../src/events/parse.js';

/** What a misbehaving CLI can do in a turn. */
export interface Cli {
  /** From 0. */
  index: number;
  write(...frames: (object | string)[]): void;
  emit(event: ProcessEvent): void;
  /** Asks for the go-ahead of the prompt. */
  submit(): void;
  /** Writes a result, and the frames that follow one. */
  finish(result?: object): void;
  totalUsd: number;
}

interface Conduct {
  version?: string | null;
  /** It answers only `initialize`, and ends only when it is killed. */
  isDeaf?: boolean;
  /** It does not say that a prompt has started. */
  hasNoLifecycle?: boolean;
  /** What it writes as it exits. */
  lastWords?: object[];
  startingUsd?: (index: number) => number;
}

/** A client on a CLI that shakes hands and takes a prompt properly, and leaves all the rest to `onPrompt`. */
export function standIn(onPrompt: (cli: Cli) => void, conduct: Conduct = {}, options?: ClientOptions) {
  const { version = '2.1.358', isDeaf, hasNoLifecycle, lastWords = [], startingUsd } = conduct;
  const received: any[] = [];
  const processes: { endedAt?: number; how?: string }[] = [];
  const spawn: Spawn = (_, stdin$) =>
    new Observable((subscriber) => {
      const record: (typeof processes)[number] = {};
      let uuid: string | undefined;
      const lifecycle = (state: string) => ({ type: 'command_lifecycle', command_uuid: uuid, state });
      const cli: Cli = {
        index: processes.length,
        totalUsd: startingUsd?.(processes.length) ?? 0,
        emit: (event) => subscriber.next(event),
        write(...frames) {
          for (const each of frames)
            cli.emit({ type: 'line', line: typeof each === 'string' ? each : JSON.stringify(each) });
        },
        submit() {
          const input = { hook_event_name: 'UserPromptSubmit', transcript_path: '/nowhere.jsonl' };
          const request = { subtype: 'hook_callback', callback_id: 'go-ahead', input };
          cli.write({ type: 'control_request', request_id: uuid, request });
        },
        finish(result = build.result({ text: 'Done', costUsd: cli.totalUsd, num_turns: 1 })) {
          cli.write(result, lifecycle('completed'), build.system('session_state_changed', { state: 'idle' }));
          uuid = undefined;
        },
      };
      const exit = (how: string, exitCode: number) => {
        Object.assign(record, { how, endedAt: asyncScheduler.now() });
        cli.write(...lastWords);
        cli.emit({ type: 'exit', exitCode });
      };
      function read(text: string) {
        const frame = JSON.parse(text);
        received.push(frame);
        if (frame.type === 'user') {
          uuid = frame.uuid;
          if (!hasNoLifecycle) cli.write(lifecycle('started'));
          return onPrompt(cli);
        }
        const subtype = frame.request?.subtype;
        if (!subtype || (isDeaf && subtype !== 'initialize')) return;
        const response = { claude_code_version: version ?? undefined, session: { total_cost_usd: cli.totalUsd } };
        cli.write({
          type: 'control_response',
          response: { subtype: 'success', request_id: frame.request_id, response },
        });
        if (subtype === 'interrupt' && uuid) cli.finish(build.interruptedResult({ costUsd: cli.totalUsd }));
      }
      processes.push(record);
      return stdin$.subscribe({
        next: read,
        error: () => exit('killed', 137),
        complete: () => isDeaf || exit('closed', 0),
      });
    });
  return { claude: createClaude({ ...options, spawn }), received, processes };
}
