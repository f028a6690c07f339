import { catchError, defaultIfEmpty, EMPTY, forkJoin, map, Observable, of, tap, type Subscriber } from 'rxjs';
import type { BaseHookInput, HookEvent, HookOutput, HookToolCall, JsonSchema, ToolResultBlock } from '../../index.js';
import { messageOf } from '../../internal.js';

interface Registration {
  readonly matcher?: string;
  readonly hookCallbackIds: readonly string[];
  readonly onFailure?: string;
}

/** What the fake reads of the client's `initialize` request. */
export interface SetUp {
  readonly hooks?: Partial<Record<HookEvent, readonly Registration[]>>;
  readonly mcpServers?: Readonly<Record<string, { readonly type?: string }>>;
  readonly jsonSchema?: JsonSchema;
  readonly systemPrompt?: readonly string[];
  readonly appendSystemPrompt?: string;
  readonly settings?: { readonly permissions?: { readonly ask?: readonly string[] } };
}

interface ListedTool {
  readonly name: string;
}

/** What a server's tool gives. */
interface ToolResult {
  readonly content: ToolResultBlock['content'];
  readonly isError?: boolean;
}

export interface ControlReply {
  readonly subtype: string;
  readonly request_id: string;
  readonly response?: unknown;
  readonly error?: string;
}

const fullName = (server: string, { name }: ListedTool): string => `mcp__${server}__${name}`;

const matches = (matcher: string | undefined, toolName: string | undefined): boolean =>
  !matcher || matcher === '*' || !toolName || new RegExp(`^(?:${matcher})$`).test(toolName);

/** The CLI's end of the control protocol: what it asks of the client. */
export class ClientRequests {
  setUp: SetUp = {};
  /** The tools of each server that runs in the client's process. */
  readonly #servers = new Map<string, readonly ListedTool[]>();
  readonly #asked = new Map<string, Subscriber<unknown>>();
  #rpcs = 0;

  constructor(
    private readonly write: (frame: object) => void,
    private readonly newId: () => string,
  ) {}

  /** Emits the client's answer. Unsubscribing withdraws the request. */
  ask$<Reply>(request: object, withdraw?: () => void): Observable<Reply> {
    return new Observable<Reply>((subscriber) => {
      const request_id = this.newId();
      this.#asked.set(request_id, subscriber);
      this.write({ type: 'control_request', request_id, request });
      return () => {
        if (!this.#asked.delete(request_id)) return;
        if (withdraw) withdraw();
        else this.write({ type: 'control_cancel_request', request_id });
      };
    });
  }

  onReply({ subtype, request_id, response, error }: ControlReply): void {
    const asker = this.#asked.get(request_id);
    this.#asked.delete(request_id);
    if (subtype !== 'success') return asker?.error(new Error(error));
    asker?.next(response);
    asker?.complete();
  }

  /** Calls all the hooks of an event at once, and emits their answers. */
  hooks$(event: HookEvent, fields: Partial<BaseHookInput & HookToolCall>): Observable<HookOutput[]> {
    const input = { hook_event_name: event, ...fields };
    const calls = (this.setUp.hooks?.[event] ?? [])
      .filter(({ matcher }) => matches(matcher, fields.tool_name))
      .flatMap(({ hookCallbackIds, onFailure }) =>
        hookCallbackIds.map((callback_id) =>
          this.ask$<HookOutput>({ subtype: 'hook_callback', callback_id, tool_use_id: fields.tool_use_id, input }).pipe(
            catchError((error: unknown) =>
              of<HookOutput>(onFailure === 'block' ? { decision: 'block', reason: String(error) } : {}),
            ),
          ),
        ),
      );
    return forkJoin(calls).pipe(defaultIfEmpty([]));
  }

  /** The full names of the tools that run in the client's process. */
  get hostTools(): readonly string[] {
    return [...this.#servers].flatMap(([server, tools]) => tools.map((tool) => fullName(server, tool)));
  }

  /** The in-process servers, as `mcp_status` lists them. */
  get serverStatuses(): object[] {
    return [...this.#servers].map(([name, tools]) => ({ name, status: 'connected', tools }));
  }

  /** Calls a tool that runs in the client's process. For any other tool it emits nothing. */
  callTool$(name: string, input: object, toolUseId: string): Observable<ToolResult> {
    for (const [server, tools] of this.#servers) {
      const tool = tools.find((each) => fullName(server, each) === name);
      if (!tool) continue;
      const params = { name: tool.name, arguments: input, _meta: { 'claudecode/toolUseId': toolUseId } };
      return this.#rpc$<ToolResult>(server, 'tools/call', params).pipe(
        catchError((error: unknown) => of({ content: messageOf(error), isError: true })),
      );
    }
    return EMPTY;
  }

  /** Takes the client's set-up, and emits once its tools are known. */
  initialize$(setUp: SetUp): Observable<unknown> {
    this.setUp = { ...this.setUp, ...setUp };
    return this.setServers$(this.setUp.mcpServers);
  }

  /** Replaces the in-process servers, and emits once their tools are known. */
  setServers$(servers: SetUp['mcpServers'] = {}): Observable<unknown> {
    const names = Object.keys(servers).filter((name) => servers[name]?.type === 'sdk');
    this.#servers.clear();
    const lists = names.map((name) => {
      this.#servers.set(name, []);
      return this.#rpc$<{ tools: ListedTool[] }>(name, 'tools/list').pipe(
        tap(({ tools }) => this.#servers.has(name) && this.#servers.set(name, tools)),
        catchError(() => of(undefined)),
      );
    });
    return forkJoin(lists).pipe(defaultIfEmpty([]));
  }

  #rpc$<Result>(server_name: string, method: string, params: object = {}): Observable<Result> {
    const id = ++this.#rpcs;
    const envelope = (message: object): object => ({ subtype: 'mcp_message', server_name, message });
    const cancellation = envelope({ method: 'notifications/cancelled', params: { requestId: id } });
    const cancel = (): void => this.write({ type: 'control_request', request_id: this.newId(), request: cancellation });
    return this.ask$<{ mcp_response: { result: Result; error?: Error } }>(
      envelope({ id, method, params }),
      cancel,
    ).pipe(
      map(({ mcp_response: { result, error } }) => {
        if (error) throw new Error(error.message);
        return result;
      }),
    );
  }
}

/** Why these answers of hooks end the turn, if they do. */
export function objection(answers: readonly HookOutput[]): string | undefined {
  const veto = answers.find((answer) => answer.continue === false || answer.decision === 'block');
  return veto && (veto.stopReason ?? veto.reason ?? 'A hook stopped the turn.');
}
