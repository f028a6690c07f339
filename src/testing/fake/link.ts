import { catchError, defaultIfEmpty, forkJoin, map, Observable, of, tap, type Subscriber } from 'rxjs';
import { HOST_SERVER } from '../../options/define-tool.js';
import type { BaseHookInput, HookEvent, HookOutput, HookToolCall } from '../../options/hooks.js';
import type { JsonSchema } from '../../options/schema.js';

interface Registration {
  readonly matcher?: string;
  readonly hookCallbackIds: readonly string[];
  readonly onFailure?: string;
}

/** What the fake reads of the client's `initialize` request. */
export interface SetUp {
  readonly hooks?: Partial<Record<HookEvent, readonly Registration[]>>;
  readonly sdkMcpServers?: readonly string[];
  readonly jsonSchema?: JsonSchema;
  readonly settings?: { readonly permissions?: { readonly ask?: readonly string[] } };
}

export interface ControlReply {
  readonly subtype: string;
  readonly request_id: string;
  readonly response?: unknown;
  readonly error?: string;
}

const matches = (matcher: string | undefined, toolName: string | undefined): boolean =>
  !matcher || matcher === '*' || !toolName || new RegExp(`^(?:${matcher})$`).test(toolName);

/** The CLI's end of the control protocol: what it asks of the client. */
export class Link {
  setUp: SetUp = {};
  /** The full names of the host's tools. */
  hostTools: readonly string[] = [];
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

  /** Calls the server of the host's tools. */
  rpc$<Result>(method: string, params: object = {}): Observable<Result> {
    const id = ++this.#rpcs;
    const envelope = (message: object): object => ({ subtype: 'mcp_message', server_name: HOST_SERVER, message });
    const cancellation = envelope({ method: 'notifications/cancelled', params: { requestId: id } });
    const cancel = (): void => this.write({ type: 'control_request', request_id: this.newId(), request: cancellation });
    return this.ask$<{ mcp_response: { result: Result } }>(envelope({ id, method, params }), cancel).pipe(
      map(({ mcp_response }) => mcp_response.result),
    );
  }

  /** Takes the client's set-up, and emits once its tools are known. */
  initialize$(setUp: SetUp): Observable<unknown> {
    this.setUp = setUp;
    if (!setUp.sdkMcpServers?.includes(HOST_SERVER)) return of(undefined);
    return this.rpc$<{ tools: { name: string }[] }>('tools/list').pipe(
      tap(({ tools }) => (this.hostTools = tools.map(({ name }) => `mcp__${HOST_SERVER}__${name}`))),
    );
  }
}

/** Why these answers of hooks end the turn, if they do. */
export function objection(answers: readonly HookOutput[]): string | undefined {
  const veto = answers.find((answer) => answer.continue === false || answer.decision === 'block');
  return veto && (veto.stopReason ?? veto.reason ?? 'A hook stopped the turn.');
}
