import { catchError, concatMap, EMPTY, expand, first, from, ignoreElements, map, repeat, tap, timer } from 'rxjs';
import type { Observable } from 'rxjs';
import { invalidOptions, messageOf } from '../errors/claude-error.js';
import type { ServerOptions } from '../options/mcp-server.js';
import { endpointsOf } from './in-process-servers.js';
import type { McpEndpoint } from './mcp-endpoint.js';

interface Listing {
  readonly tools?: readonly { readonly name: string }[];
  readonly nextCursor?: string;
}

/** The CLI's reply to `mcp_status`. */
export interface McpStatusReply {
  readonly mcpServers: readonly (Listing & { readonly name: string; readonly status: string })[];
}

const METHOD_NOT_FOUND = -32601;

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

function checkKept(name: string, { tools = [] }: Listing, kept: Listing | undefined): void {
  const dropped = tools.find((tool) => !kept?.tools?.some((each) => each.name === tool.name));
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
      status$.pipe(
        repeat({ delay: (count) => timer(Math.min(count * 2, 100)) }),
        map(({ mcpServers }) => mcpServers.find((server) => server.name === name)),
        // A server is missing, and then pending, until the CLI has its list.
        first((server) => (server?.status ?? 'pending') !== 'pending'),
        concatMap((kept) => listings$(name, endpoint).pipe(tap((listing) => checkKept(name, listing, kept)))),
      ),
    ),
    ignoreElements(),
  );
}

const isOptional = (server: object = {}): boolean => 'optional' in server && server.optional === true;
