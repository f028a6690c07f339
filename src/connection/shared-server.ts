import {
  catchError,
  concat,
  defer,
  EMPTY,
  filter,
  first,
  map,
  NEVER,
  Observable,
  ReplaySubject,
  share,
  Subject,
  switchMap,
  tap,
} from 'rxjs';
import type { McpServerObject } from '../options/mcp-server.js';
import { runHostCode } from './host-code.js';
import { unknownMethod, type McpEndpoint, type McpReply, type McpRequest } from './mcp-endpoint.js';

// A server object of the MCP SDK takes one transport at a time. So all the runs that use it share one, and each request
// gets an id of its own there, by which the reply finds the run that asked.

interface Message extends McpReply, Partial<McpRequest> {
  readonly id?: string | number;
}

/** The server's end of the MCP SDK's `Transport`. The server sets the two callbacks. */
interface Transport {
  start(): Promise<void>;
  send(message: Message): Promise<void>;
  close(): Promise<void>;
  onmessage?(message: object): void;
  onclose?(): void;
}

interface Link {
  readonly fromServer$: Observable<Message>;
  readonly toServer: (message: Message) => void;
}

/** Emits once the server is connected, and disconnects it on unsubscribing. It errors if its owner closes it. */
const connect$ = (server: McpServerObject): Observable<Link> =>
  new Observable((subscriber) => {
    const fromServer$ = new Subject<Message>();
    const toServer = (message: Message): void => transport.onmessage?.({ jsonrpc: '2.0', ...message });
    const transport: Transport = {
      start: () => Promise.resolve(),
      send(message) {
        const { id, method } = message;
        if (id === undefined || method === undefined) fromServer$.next(message);
        // The CLI offers an in-process server no sampling, roots or elicitation, and it is unknown which run is meant.
        else toServer({ id, ...(method === 'ping' ? { result: {} } : unknownMethod(method)) });
        return Promise.resolve();
      },
      close() {
        subscriber.error(new Error('The server was closed.'));
        return Promise.resolve();
      },
    };
    subscriber.add(() => transport.onclose?.());
    return concat(
      defer(() => server.connect(transport as never)),
      NEVER,
    )
      .pipe(map(() => ({ fromServer$, toServer })))
      .subscribe(subscriber);
  });

const exchange$ = ({ fromServer$, toServer }: Link, id: number, request: McpRequest): Observable<McpReply> =>
  new Observable((subscriber) => {
    fromServer$
      .pipe(
        first((message) => message.id === id),
        tap({
          next: () => request.method === 'initialize' && toServer({ method: 'notifications/initialized' }),
        }),
        map(({ result, error }) => (error ? { error } : { result })),
      )
      .subscribe(subscriber);
    toServer({ id, ...request });
  });

function createEndpoint(server: McpServerObject): McpEndpoint {
  const link$ = connect$(server).pipe(share({ connector: () => new ReplaySubject(1) }));
  let lastId = 0;

  function ask$(link: Link, request: McpRequest, sessionId?: string): Observable<McpReply> {
    const id = ++lastId;
    return runHostCode((signal) => {
      const cancel = (): void => link.toServer({ method: 'notifications/cancelled', params: { requestId: id } });
      signal.addEventListener('abort', cancel);
      return exchange$(link, id, request);
    }, sessionId);
  }

  return {
    request$: (request, sessionId) =>
      link$.pipe(
        switchMap((link) => ask$(link, request, sessionId)),
        first(),
      ),
    notification$: link$.pipe(
      switchMap(({ fromServer$ }) => fromServer$),
      // Logs and progress are about one run's call, and must not reach another.
      filter(({ method }) => method?.endsWith('/list_changed') ?? false),
      // A request reports why the server cannot be reached.
      catchError(() => EMPTY),
    ),
  };
}

const endpoints = new WeakMap<McpServerObject, McpEndpoint>();

/** The one endpoint of a server object, for any number of processes and clients. */
export function sharedServer(server: McpServerObject): McpEndpoint {
  const endpoint = endpoints.get(server) ?? createEndpoint(server);
  endpoints.set(server, endpoint);
  return endpoint;
}
