import type { Observable } from 'rxjs';
import type { Command, Frame, HookEvent, HookOutput, ModelUsage } from '../../index.js';
import { isCount, STRUCTURED_OUTPUT, type Mailbox, type ReplyTo, type RequestName } from '../../internal.js';
import { CLI_VERSION, MODEL } from '../builders/ids.js';
import { BackgroundTasks } from './background-tasks.js';
import type { Cli } from './cli.js';
import { ClientRequests, type ControlReply, type SetUp } from './client-requests.js';
import type { FakeRun, FakeRunOptions } from './log.js';
import type { SharedState, StoredConversation } from './shared-state.js';
import { TurnQueue } from './turn-queue.js';

type Request = SetUp & {
  readonly subtype: RequestName;
  readonly model?: string;
  readonly mode?: string;
  readonly cwd?: string;
  readonly servers?: SetUp['mcpServers'];
  readonly settings?: { readonly effortLevel?: string };
  readonly task_id?: string;
  readonly target_message_uuid?: string;
};

type Input =
  | { readonly type: 'control_request'; readonly request_id: string; readonly request: Request }
  | { readonly type: 'control_response'; readonly response: ControlReply }
  | {
      readonly type: 'user';
      readonly uuid: string;
      readonly priority?: string;
      readonly message: { readonly content: FakeRun['sent'] };
    };

type Usages = Record<string, ModelUsage>;

/** A process counts on from one sealed query to the next, and a script gives each query's own usage. */
function withEarlier(own: Usages, earlier: Usages): Usages {
  const usages = structuredClone({ ...earlier, ...own });
  for (const model of Object.keys(own)) {
    const [usage, before = {}] = [usages[model], earlier[model]] as Record<string, number>[];
    for (const [key, count] of Object.entries(before))
      if (usage && isCount(key) && typeof count === 'number') usage[key] = (usage[key] ?? 0) + count;
  }
  return usages;
}

export const flagValues = ({ args }: Command, flag: string): string[] =>
  args.flatMap((arg) => (arg.startsWith(`${flag}=`) ? arg.slice(flag.length + 1) : []));

/** A process of the CLI that has started well: it reads stdin, and runs a turn for each prompt. */
export class FakeCli implements Cli {
  readonly client: ClientRequests;
  readonly tasks = new BackgroundTasks((frame) => this.emit(frame));
  readonly turns = new TurnQueue(this);
  #model: string;
  #mode: string;
  #cwd: string;
  /** The last result's usage, and that of the last result before the conversation was rewound to nothing. */
  #usage: Usages | undefined;
  #earlierUsage: Usages = {};
  #effort: string | undefined;

  constructor(
    readonly shared: SharedState,
    readonly conversation: StoredConversation,
    private readonly command: Command,
    readonly mailbox: Mailbox,
    readonly print: (line: string) => void,
    readonly crash: (error: unknown) => void,
  ) {
    this.client = new ClientRequests((frame) => print(JSON.stringify(frame)), shared.newId);
    this.#model = flagValues(command, '--model')[0] ?? MODEL;
    this.#mode = flagValues(command, '--permission-mode')[0] ?? 'default';
    this.#effort = flagValues(command, '--effort')[0];
    this.#cwd = command.cwd ?? '/project';
    const [settings] = flagValues(command, '--settings');
    if (settings) this.client.setUp = { settings: JSON.parse(settings) as object };
  }

  read(line: string): void {
    const input = JSON.parse(line) as Input;
    if (input.type === 'control_response') return this.client.onReply(input.response);
    if (input.type === 'control_request') return this.#obey(input.request_id, input.request);
    this.turns.add({ uuid: input.uuid, content: input.message.content, joins: input.priority === 'next' });
  }

  emit(given: Frame): void {
    const task = 'parent_tool_use_id' in given ? this.tasks.ofCall(given.parent_tool_use_id ?? undefined) : undefined;
    const frame = {
      uuid: this.shared.newId(),
      ...given,
      ...(task && { agent_id: task.id }),
      session_id: this.conversation.id,
    };
    if (frame.type === 'result' && frame.modelUsage) {
      frame.modelUsage = withEarlier(frame.modelUsage, this.#earlierUsage);
      this.#usage = frame.modelUsage;
    }
    if (frame.type === 'assistant' || frame.type === 'user') this.conversation.events.push(frame);
    this.print(JSON.stringify(frame));
  }

  hooks$(event: HookEvent, fields: object): Observable<HookOutput[]> {
    const { id } = this.conversation;
    const place = { session_id: id, transcript_path: `/transcripts/${id}.jsonl`, cwd: this.#cwd };
    return this.client.hooks$(event, { ...place, permission_mode: this.#mode, ...fields });
  }

  get options(): FakeRunOptions {
    const { hostTools, setUp } = this.client;
    const builtIn = flagValues(this.command, '--tools').flatMap((names) => names.split(',').filter(Boolean));
    const banned = flagValues(this.command, '--disallowed-tools');
    const tools = [...builtIn, ...hostTools, ...(setUp.jsonSchema ? [STRUCTURED_OUTPUT] : [])];
    return {
      model: this.#model,
      permissionMode: this.#mode,
      effort: this.#effort,
      cwd: this.#cwd,
      tools: tools.filter((name) => !banned.includes(name)),
      systemPrompt: [setUp.systemPrompt ?? [], setUp.appendSystemPrompt ?? []].flat().filter(Boolean).join('\n'),
      jsonSchema: setUp.jsonSchema,
    };
  }

  store(): void {
    if (this.command.args.includes('--no-session-persistence')) return;
    this.shared.conversations.set(this.conversation.id, this.conversation);
  }

  #obey(request_id: string, request: Request): void {
    const reply = (response: object = {}): void =>
      this.print(JSON.stringify({ type: 'control_response', response: { subtype: 'success', request_id, response } }));
    switch (request.subtype) {
      case 'initialize':
        this.client.initialize$(request).subscribe(() => this.#start(reply));
        return;
      case 'mcp_set_servers':
        this.client.setServers$(request.servers).subscribe(() => reply());
        return;
      case 'mcp_status':
        return reply({ mcpServers: this.client.serverStatuses });
      case 'interrupt':
        return this.turns.interrupt(reply);
      case 'stop_task':
        this.tasks.end(request.task_id ?? '', { status: 'stopped' });
        return reply();
      case 'get_task_output':
        return reply({ output: this.tasks.get(request.task_id ?? '')?.output });
      case 'rewind_conversation':
        return reply(this.#rewind(request.target_message_uuid));
      case 'rewind_files':
        return reply({ canRewind: true } satisfies ReplyTo<'rewind_files'>);
      case 'get_usage':
        return reply({ session: { total_cost_usd: this.conversation.totalUsd } });
      case 'get_settings':
        return reply({ applied: { model: this.#model } });
      case 'get_context_usage':
        return reply({ categories: [], totalTokens: 0, maxTokens: 200_000, percentage: 0, model: this.#model });
      default:
        this.#model = request.model ?? this.#model;
        this.#mode = request.mode ?? this.#mode;
        this.#cwd = request.cwd ?? this.#cwd;
        this.#effort = request.settings?.effortLevel ?? this.#effort;
        return reply();
    }
  }

  #start(reply: (response: object) => void): void {
    const playback = this.shared.deferredIn(this.conversation);
    reply({ claude_code_version: CLI_VERSION, resumes_deferred_tool: playback !== undefined });
    if (playback) this.turns.takeUp(playback);
  }

  #rewind(uuid: string | undefined): ReplyTo<'rewind_conversation'> {
    const { events } = this.conversation;
    const index = events.findIndex((event) => event.type === 'prompt' && event.id === uuid);
    if (index < 0 || this.turns.isInTurn) return { rewound: false, error: index < 0 ? 'not found' : 'turn running' };
    events.length = index;
    if (index === 0) this.#earlierUsage = this.#usage ?? {};
    return {
      rewound: true,
      precedingAssistantUuid: events.findLast((event) => event.type === 'assistant')?.uuid ?? null,
    };
  }
}
