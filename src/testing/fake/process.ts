import type { Observable } from 'rxjs';
import type { ReplyTo, RequestName } from '../../connection/control-requests.js';
import type { Mailbox } from '../../connection/mailbox.js';
import type { Frame } from '../../events/claude-event.js';
import type { HookEvent, HookOutput } from '../../options/hooks.js';
import type { Command } from '../../process/spawn.js';
import { STRUCTURED_OUTPUT } from '../../options/structured-output-tool.js';
import { CLI_VERSION, MODEL } from '../builders/ids.js';
import { build } from '../builders/index.js';
import type { Cli } from './cli.js';
import { Link, type ControlReply, type SetUp } from './link.js';
import type { FakeRun } from './log.js';
import { FakeTurn } from './turn.js';
import type { StoredConversation, World } from './world.js';

type Request = SetUp & {
  readonly subtype: RequestName;
  readonly model?: string;
  readonly mode?: string;
  readonly servers?: SetUp['mcpServers'];
};

type Input =
  | { readonly type: 'control_request'; readonly request_id: string; readonly request: Request }
  | { readonly type: 'control_response'; readonly response: ControlReply }
  | { readonly type: 'user'; readonly uuid: string; readonly message: { readonly content: FakeRun['sent'] } };

/** What the controls answer in a world with no files or tokens. */
const PLAIN_REPLIES: { readonly [Name in RequestName]?: ReplyTo<Name> } = {
  rewind_files: { canRewind: true },
};

export const flagValues = ({ args }: Command, flag: string): string[] =>
  args.flatMap((arg) => (arg.startsWith(`${flag}=`) ? arg.slice(flag.length + 1) : []));

/** A process of the CLI that has started well: it reads stdin, and runs a turn for each prompt. */
export class FakeCli implements Cli {
  readonly link: Link;
  turn: FakeTurn | undefined;
  #model: string;
  #mode: string;

  constructor(
    readonly world: World,
    readonly conversation: StoredConversation,
    private readonly command: Command,
    readonly mailbox: Mailbox,
    readonly print: (line: string) => void,
    readonly crash: (error: unknown) => void,
  ) {
    this.link = new Link((frame) => print(JSON.stringify(frame)), world.newId);
    this.#model = flagValues(command, '--model')[0] ?? MODEL;
    this.#mode = flagValues(command, '--permission-mode')[0] ?? 'default';
  }

  read(line: string): void {
    const input = JSON.parse(line) as Input;
    if (input.type === 'control_response') return this.link.onReply(input.response);
    if (input.type === 'control_request') return this.#obey(input.request_id, input.request);
    this.turn = new FakeTurn(this, input.uuid, input.message.content);
    this.turn.start();
  }

  emit(given: Frame): void {
    const frame = { uuid: this.world.newId(), ...given, session_id: this.conversation.id };
    if (frame.type === 'assistant' || frame.type === 'user') this.conversation.events.push(frame);
    this.print(JSON.stringify(frame));
  }

  hooks$(event: HookEvent, fields: object): Observable<HookOutput[]> {
    const { id } = this.conversation;
    const place = { session_id: id, transcript_path: `/transcripts/${id}.jsonl`, cwd: this.#cwd };
    return this.link.hooks$(event, { ...place, permission_mode: this.#mode, ...fields });
  }

  init(): Frame {
    const { hostTools, setUp } = this.link;
    const builtIn = flagValues(this.command, '--tools').flatMap((names) => names.split(',').filter(Boolean));
    const banned = flagValues(this.command, '--disallowed-tools');
    const tools = [...builtIn, ...hostTools, ...(setUp.jsonSchema ? [STRUCTURED_OUTPUT] : [])];
    const offered = tools.filter((name) => !banned.includes(name));
    return build.init({ cwd: this.#cwd, model: this.#model, permissionMode: this.#mode, tools: offered });
  }

  store(): void {
    if (this.command.args.includes('--no-session-persistence')) return;
    this.world.conversations.set(this.conversation.id, this.conversation);
  }

  get #cwd(): string {
    return this.command.cwd ?? '/project';
  }

  #obey(request_id: string, request: Request): void {
    const reply = (response: object = {}): void =>
      this.print(JSON.stringify({ type: 'control_response', response: { subtype: 'success', request_id, response } }));
    switch (request.subtype) {
      case 'initialize':
        return void this.link.initialize$(request).subscribe(() => reply({ claude_code_version: CLI_VERSION }));
      case 'mcp_set_servers':
        this.link.setServers$(request.servers).subscribe(() => reply());
        return;
      case 'mcp_status':
        return reply({ mcpServers: this.link.serverStatuses });
      case 'interrupt':
        return this.turn ? this.turn.interrupt(reply) : reply();
      case 'get_usage':
        return reply({ session: { total_cost_usd: this.conversation.totalUsd } });
      case 'get_context_usage':
        return reply({ categories: [], totalTokens: 0, maxTokens: 200_000, percentage: 0, model: this.#model });
      default:
        [this.#model, this.#mode] = [request.model ?? this.#model, request.mode ?? this.#mode];
        return reply(PLAIN_REPLIES[request.subtype]);
    }
  }
}
