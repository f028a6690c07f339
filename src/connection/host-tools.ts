import { catchError, defaultIfEmpty, map, NEVER, of, switchMap, type Observable } from 'rxjs';
import { messageOf } from '../errors/claude-error.js';
import { answerOf } from '../events/awaitable.js';
import { isRecord } from '../options/checks.js';
import { HOST_SERVER, type HostTool } from '../options/define-tool.js';
import { validate } from '../options/schema.js';
import { runHostCode } from './host-code.js';
import { errorResult, textResult, toolUseIdIn, unknownMethod, type McpEndpoint } from './mcp-endpoint.js';

const TOOL_META = {
  // Without it the model would have to search for a tool before it could call it.
  'anthropic/alwaysLoad': true,
  // The most that the CLI allows. By default it gives the model only a preview of a result above 50,000.
  'anthropic/maxResultSizeChars': 500_000,
};

/** The fields that each kind of MCP content must have, and those that it may have. */
const BLOCKS = new Map<unknown, { readonly needs: readonly string[]; readonly takes?: readonly string[] }>([
  ['text', { needs: ['text'] }],
  ['image', { needs: ['data', 'mimeType'] }],
  ['audio', { needs: ['data', 'mimeType'] }],
  ['resource', { needs: ['resource'] }],
  ['resource_link', { needs: ['uri', 'name'], takes: ['title', 'description', 'mimeType', 'size', 'icons'] }],
]);

const hasOnly = (value: object, keys: readonly string[]): boolean =>
  Object.entries(value).every(([key, field]) => field === undefined || keys.includes(key));

function isMcpBlock(block: unknown): boolean {
  const kind = isRecord(block) && BLOCKS.get(block.type);
  if (!kind) return false;
  const { needs, takes = [] } = kind;
  return needs.every((key) => key in block) && hasOnly(block, ['type', 'annotations', '_meta', ...needs, ...takes]);
}

/** Plain data can have a `content` too. The CLI drops what MCP does not define, so any such field makes it data. */
function isMcpResult(value: unknown): value is object {
  if (!isRecord(value) || !Array.isArray(value.content)) return false;
  if (value.content.length === 0 && !value.isError && !value.structuredContent) return false;
  return hasOnly(value, ['content', 'isError', 'structuredContent', '_meta']) && value.content.every(isMcpBlock);
}

/** JSON writes `{}` for these, and throws on a bigint, after the tool has done its work. */
function spelledOut(_: string, value: unknown): unknown {
  if (value instanceof Map || value instanceof Set) return [...value];
  if (value instanceof Error && Object.keys(value).length === 0) return String(value);
  return typeof value === 'bigint' ? String(value) : value;
}

function toResult(value: unknown): object {
  if (isMcpResult(value)) return value;
  return textResult(typeof value === 'string' ? value : (JSON.stringify(value, spelledOut) ?? 'Done.'));
}

function call$(
  tools: readonly HostTool[],
  params: Readonly<Record<string, unknown>>,
  sessionId?: string,
): Observable<object> {
  const tool = tools.find(({ name }) => name === params.name);
  if (!tool) return of(errorResult(`There is no tool named ${String(params.name)}.`));
  const toolUseId = toolUseIdIn(params);
  return runHostCode(() => validate(tool.input, params.arguments ?? {})).pipe(
    switchMap((input) => runHostCode((signal) => answerOf(() => tool.run(input, { signal, toolUseId })), sessionId)),
    defaultIfEmpty(undefined),
    map(toResult),
    catchError((error: unknown) => of(errorResult(messageOf(error)))),
  );
}

const toListing = ({ name, description, jsonSchema, readOnly }: HostTool): object => ({
  name,
  description,
  inputSchema: jsonSchema,
  ...(readOnly && { annotations: { readOnlyHint: true } }),
  _meta: TOOL_META,
});

/** The caller's `hostTools` as an MCP server. It uses no Promise, so it works in virtual time. */
export const hostToolServer = (tools: readonly HostTool[]): McpEndpoint => ({
  notification$: NEVER,
  request$({ method, params = {} }, sessionId) {
    switch (method) {
      case 'initialize': {
        const serverInfo = { name: HOST_SERVER, version: '1' };
        return of({ result: { protocolVersion: params.protocolVersion, capabilities: { tools: {} }, serverInfo } });
      }
      case 'ping':
        return of({ result: {} });
      case 'tools/list':
        return of({ result: { tools: tools.map(toListing) } });
      case 'tools/call':
        return call$(tools, params, sessionId).pipe(map((result) => ({ result })));
      default:
        return of(unknownMethod(method));
    }
  },
});
