import type { Observable } from 'rxjs';

/** A request of MCP, without its id. */
export interface McpRequest {
  readonly method: string;
  readonly params?: Readonly<Record<string, unknown>> | undefined;
}

/** The id of the model's call, which the CLI sends along with a `tools/call`. */
export const toolUseIdIn = (params: McpRequest['params']): string | undefined =>
  (params?._meta as Record<string, string> | undefined)?.['claudecode/toolUseId'];

/** What a server answers: a `result`, or an `error` of JSON-RPC. */
export interface McpReply {
  readonly result?: unknown;
  readonly error?: { readonly code: number; readonly message: string };
}

/** An MCP server in this process. */
export interface McpEndpoint {
  /** Emits the reply. Unsubscribing cancels the request. */
  request$(request: McpRequest, sessionId?: string): Observable<McpReply>;
  /** The notifications for all its clients. A subscription keeps the server connected. */
  readonly notification$: Observable<object>;
}

export const METHOD_NOT_FOUND = -32601;

export const unknownMethod = (method: string): McpReply => ({
  error: { code: METHOD_NOT_FOUND, message: `Unknown method ${method}.` },
});

export const textResult = (text: string): object => ({ content: [{ type: 'text', text }] });

/** A tool's result that tells the model what went wrong. */
export const errorResult = (text: string): object => ({ ...textResult(text), isError: true });
