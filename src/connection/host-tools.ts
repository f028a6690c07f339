import { catchError, defaultIfEmpty, defer, filter, map, of, Subject, switchMap, takeUntil } from 'rxjs';
import type { Observable } from 'rxjs';
import { messageOf } from '../errors/claude-error.js';
import { answerOf } from '../events/awaitable.js';
import type { CliRequest } from '../events/schemas/control.js';
import { isRecord } from '../options/checks.js';
import { HOST_SERVER, type HostTool } from '../options/define-tool.js';
import { validate } from '../options/schema.js';
import { runHostCode } from './host-code.js';

type RpcMessage = CliRequest<'mcp_message'>['message'];

const text = (words: string): object => ({ content: [{ type: 'text', text: words }] });
const failure = (words: string): object => ({ ...text(words), isError: true });

function toResult(value: unknown): object {
  const isMcpResult =
    isRecord(value) &&
    Array.isArray(value.content) &&
    value.content.every((block) => isRecord(block) && 'type' in block);
  return isMcpResult ? value : text(typeof value === 'string' ? value : (JSON.stringify(value) ?? 'Done.'));
}

/** The caller's tools, as an MCP server that the CLI reaches through control requests. */
export class HostTools {
  readonly #cancelled$ = new Subject<unknown>();

  /** `stop$` ends the calls that are running, and while it emits on subscription none starts. */
  constructor(
    private readonly tools: readonly HostTool[],
    private readonly stop$: Observable<unknown>,
  ) {}

  answer$(message: RpcMessage): Observable<object> {
    const envelope = { jsonrpc: '2.0', id: message.id ?? 0 };
    return defer(() => this.#result$(message)).pipe(
      map((result) => ({ result })),
      catchError((error: unknown) => of({ error: { code: -32601, message: messageOf(error) } })),
      map((outcome) => ({ mcp_response: { ...envelope, ...outcome } })),
    );
  }

  #result$({ id, method, params = {} }: RpcMessage): Observable<object> {
    if (method === 'notifications/cancelled') this.#cancelled$.next(params.requestId);
    if (id === undefined || method === 'ping') return of({});
    if (method === 'tools/call') return this.#call$(id, params);
    if (method === 'initialize') {
      const serverInfo = { name: HOST_SERVER, version: '1' };
      return of({ protocolVersion: params.protocolVersion, capabilities: { tools: {} }, serverInfo });
    }
    if (method !== 'tools/list') throw new Error(`Unknown method ${method}.`);
    // Without `alwaysLoad` the model would have to search for a tool before it could call it.
    const _meta = { 'anthropic/alwaysLoad': true };
    return of({
      tools: this.tools.map(({ name, description, jsonSchema }) => ({
        name,
        description,
        inputSchema: jsonSchema,
        _meta,
      })),
    });
  }

  #call$(id: string | number, params: Record<string, unknown>): Observable<object> {
    const tool = this.tools.find(({ name }) => name === params.name);
    if (!tool) return of(failure(`There is no tool named ${String(params.name)}.`));
    const toolUseId = (params._meta as Record<string, string> | undefined)?.['claudecode/toolUseId'];
    return validate(tool.input, params.arguments ?? {}).pipe(
      switchMap((input) => runHostCode((signal) => answerOf(() => tool.run(input, { signal, toolUseId })))),
      defaultIfEmpty(undefined),
      map(toResult),
      catchError((error: unknown) => of(failure(messageOf(error)))),
      takeUntil(this.#cancelled$.pipe(filter((cancelled) => cancelled === id))),
      takeUntil(this.stop$),
      defaultIfEmpty(failure('The call was cancelled.')),
    );
  }
}
