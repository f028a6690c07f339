import {
  catchError,
  concatMap,
  EMPTY,
  expand,
  first,
  from,
  ignoreElements,
  map,
  repeat,
  tap,
  timer,
  type Observable,
} from 'rxjs';
import { invalidOptions, messageOf } from '../errors/claude-error.js';
import type { ServerOptions } from '../options/mcp-server.js';
import type { ListedServer, ReplyTo } from './control-requests.js';
import { endpointsOf } from './in-process-servers.js';
import { METHOD_NOT_FOUND, type McpEndpoint } from './mcp-endpoint.js';

interface Listing {
  readonly tools?: readonly { readonly name: string }[];
  readonly nextCursor?: string;
}

type McpStatusReply = ReplyTo<'mcp_status'>;

/** For about 30 seconds, which is as long as the CLI waits for a server. */
const POLLS = { count: 325, delay: (count: number) => timer(Math.min(2 * count, 100)) };

const isOptional = (server: object = {}): boolean => 'optional' in server && server.optional === true;

/** A server is missing from the status, and then pending, until the CLI has its tools or has given up on it. */
const settled$ = (name: string, status$: Observable<McpStatusReply>): Observable<ListedServer | undefined> =>
  status$.pipe(
    repeat(POLLS),
    map(({ mcpServers }) => mcpServers.find((server) => server.name === name)),
    first((server) => server !== undefined && server.status !== 'pending', undefined),
  );

/** Emits each page of a server's tools. */
function listings$(name: string, endpoint: McpEndpoint): Observable<Listing> {
  const page$ = (cursor?: string): Observable<Listing> =>
    endpoint.request$({ method: 'tools/list', params: { cursor } }).pipe(
      map(({ result = {}, error }) => {
        if (error && error.code !== METHOD_NOT_FOUND) throw new Error(error.message);
        return result as Listing;
      }),
    );
  return page$().pipe(
    expand(({ nextCursor }) => (nextCursor ? page$(nextCursor) : EMPTY)),
    catchError((error: unknown) => {
      throw invalidOptions(`The MCP server "${name}" does not list its tools: ${messageOf(error)}`);
    }),
  );
}

function checkKept(name: string, { tools = [] }: Listing, kept: ListedServer | undefined): void {
  if (kept?.status !== 'connected') {
    throw invalidOptions(`The MCP server "${name}" did not connect (${kept?.status ?? 'Claude Code left it out'}).`);
  }
  const dropped = tools.find((tool) => !kept.tools?.some((each) => each.name === tool.name));
  if (!dropped) return;
  throw invalidOptions(
    `Claude Code dropped the tool "${dropped.name}" of the MCP server "${name}". Its input must be valid JSON Schema, ` +
      'and each name at its top 1 to 64 ASCII letters, digits, "_", "." or "-".',
  );
}

/**
 * Completes once the CLI has taken every tool of the in-process servers, and errors if it has dropped one, of which it
 * tells only the model. `status$` sends an `mcp_status` request on each subscription.
 */
export function checkListedTools$(options: ServerOptions, status$: Observable<McpStatusReply>): Observable<never> {
  const required = [...endpointsOf(options)].filter(([name]) => !isOptional(options.mcpServers?.[name]));
  return from(required).pipe(
    concatMap(([name, endpoint]) =>
      settled$(name, status$).pipe(
        concatMap((kept) => listings$(name, endpoint).pipe(tap((listing) => checkKept(name, listing, kept)))),
      ),
    ),
    ignoreElements(),
  );
}
