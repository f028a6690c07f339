import {
  BehaviorSubject,
  catchError,
  defaultIfEmpty,
  defer,
  filter,
  map,
  merge,
  mergeMap,
  of,
  skip,
  Subject,
  takeUntil,
  type Observable,
} from 'rxjs';
import { messageOf } from '../errors/claude-error.js';
import type { CliRequest } from '../events/schemas/control.js';
import { HOST_SERVER } from '../options/define-tool.js';
import { serverObjectOf, type ServerOptions } from '../options/mcp-server.js';
import { hostToolServer } from './host-tools.js';
import { errorResult, type McpEndpoint, type McpReply } from './mcp-endpoint.js';
import { sharedServer } from './shared-server.js';

type RpcMessage = CliRequest<'mcp_message'>['message'];

/** The MCP servers that live in the host, as one process of the CLI reaches them. */
export interface InProcessServers {
  /** Emits the reply to an `mcp_message` request. */
  answer$(serverName: string, message: RpcMessage, sessionId?: string): Observable<object>;
  /** The fields of each `mcp_message` request to send. Subscribe for the life of the process: it keeps them connected. */
  readonly notification$: Observable<{ readonly server_name: string; readonly message: object }>;
  /** From now on, the servers and tools of these options answer. */
  use(options: ServerOptions): void;
}

/** The in-process servers of these options, by name. `hostTools` are one of them. */
export function endpointsOf({ mcpServers = {}, hostTools = [] }: ServerOptions): ReadonlyMap<string, McpEndpoint> {
  const endpoints = new Map<string, McpEndpoint>();
  for (const [name, server] of Object.entries(mcpServers)) {
    const object = serverObjectOf(server);
    if (object) endpoints.set(name, sharedServer(object));
  }
  return hostTools.length > 0 ? endpoints.set(HOST_SERVER, hostToolServer(hostTools)) : endpoints;
}

const notificationsOf$ = (endpoints: ReadonlyMap<string, McpEndpoint>): InProcessServers['notification$'] =>
  merge(
    ...[...endpoints].map(([server_name, { notification$ }]) =>
      notification$.pipe(map((message) => ({ server_name, message }))),
    ),
  );

/** `stop$` ends the tool calls that are running, and while it emits on subscription none starts. */
export function createInProcessServers(options: ServerOptions, stop$: Observable<unknown>): InProcessServers {
  const endpoints$ = new BehaviorSubject(endpointsOf(options));
  const cancelled$ = new Subject<{ readonly serverName: string; readonly id: unknown }>();

  function reply$(serverName: string, { id, method, params }: RpcMessage, sessionId?: string): Observable<McpReply> {
    if (method === 'notifications/cancelled') cancelled$.next({ serverName, id: params?.requestId });
    // The CLI waits for an answer to a notification too.
    if (id === undefined || method === undefined) return of({ result: {} });
    const endpoint = endpoints$.value.get(serverName);
    if (!endpoint) throw new Error(`There is no server named ${serverName}.`);
    const request$ = defer(() => endpoint.request$({ method, params }, sessionId));
    if (method !== 'tools/call') return request$;
    return request$.pipe(
      takeUntil(cancelled$.pipe(filter((call) => call.serverName === serverName && call.id === id))),
      takeUntil(stop$),
      defaultIfEmpty({ result: errorResult('The call was cancelled.') }),
    );
  }

  return {
    answer$: (serverName, message, sessionId) =>
      defer(() => reply$(serverName, message, sessionId)).pipe(
        catchError((error: unknown) => of({ error: { code: -32603, message: messageOf(error) } })),
        map((reply) => ({ mcp_response: { jsonrpc: '2.0', id: message.id ?? 0, ...reply } })),
      ),
    // `switchMap` would let go of the old set first, and so disconnect a server that is in both.
    notification$: endpoints$.pipe(
      mergeMap((endpoints) => notificationsOf$(endpoints).pipe(takeUntil(endpoints$.pipe(skip(1))))),
    ),
    use: (next) => endpoints$.next(endpointsOf(next)),
  };
}
